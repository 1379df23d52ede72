"""Installing the tools that a host lacks, with Ansible's own modules.

A driver's packages are installed on the host's side instead, because they have to be taken out again.
"""

from __future__ import annotations

from ...module_utils.schema.errors import LabError
from .action import Arguments, LabAction, Result

_FOR_APT = {"install_recommends": False, "fail_on_autoremove": True, "lock_timeout": 300}


def install(action: LabAction, names: list[str]) -> None:
    facts = action.execute("ansible.builtin.setup", {"gather_subset": ["!all", "!min", "pkg_mgr"]})
    manager = facts["ansible_facts"]["ansible_pkg_mgr"]
    if manager == "apt":
        # One unreachable repository does not mean that the packages cannot be had, so a failure is passed over.
        _run(action, "ansible.builtin.package", {"use": manager, "update_cache": True, "update_cache_retries": 1})
    options = _FOR_APT if manager == "apt" else {}
    result = _run(action, "ansible.builtin.package", {"use": manager, "name": names, **options})
    if result.get("failed"):
        raise LabError(f"host {action.host_name}: {', '.join(names)} could not be installed: {result.get('msg')}")
    if manager == "apt" and "samba" in names:
        # Debian starts a server for everyone, on the port that a volume's own needs. Without systemd this fails.
        for name in ("smbd", "nmbd"):
            stopped = {"name": name, "state": "stopped", "enabled": False}
            _run(action, "ansible.builtin.service", {"use": "systemd", **stopped})


def _run(action: LabAction, name: str, arguments: Arguments) -> Result:
    """Run another action as a part of this one's task, on its connection."""
    task = action._task.copy()
    task.action, task.args = name, arguments
    other = action._shared_loader_obj.action_loader.get(
        name,
        task=task,
        connection=action._connection,
        play_context=action._play_context,
        loader=action._loader,
        templar=action._templar,
        shared_loader_obj=action._shared_loader_obj,
    )
    with action.connected():
        return dict(other.run(task_vars=action.variables))
