"""What the actions on devices share: who is calling, the tools that they need, and work that outlasts a connection."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from dataclasses import asdict
from typing import TypeVar

from ...module_utils.schema.devices import Entry
from ...module_utils.schema.errors import LabError
from ..campaign import inventory, variables
from ..execution import start
from ..plan import batches
from ..plan.batches import PlannedDevice
from ..results import recording
from ..run import folder, playbook_process
from ..run.folder import RunFolder
from .action import Arguments, LabAction, TaskResult

T = TypeVar("T")

_FOR_APT = {"install_recommends": False, "fail_on_autoremove": True, "lock_timeout": 300}


class DriveAction(LabAction):
    RUNS_IN_CHECK_MODE = True

    def entries(self, devices: object) -> list[Entry]:
        return inventory.entries(devices, self.host_name) if devices else []

    def for_planned_devices(self, prepare: Callable[[PlannedDevice], list[T]]) -> list[T]:
        """Do one step of the preparation to each device of the task's `tests`, and return all that came of it.

        A test whose device fails is recorded as failed, and so is passed over by later steps. Raise LabError only if
        no other test is left.
        """
        run, test_ids = self.current_run, self.arguments["tests"]
        if run is None:
            raise LabError("`tests` needs the folder of their run as `run_dir`")
        manifest = run.part_for(self.host_name)
        named = start.select(manifest, self.host_name, test_ids) if test_ids else []
        tests = [test for test in named if start.may_start(manifest, test)]
        results: list[T] = []
        failures = []
        for test in tests:
            try:
                for device in batches.planned_devices(run, manifest, test):
                    results += prepare(device)
            except LabError as error:
                if not self._task.check_mode:
                    recording.fail(run, test.id, str(error))
                failures.append(str(error))
        if failures and len(failures) == len(tests):
            raise LabError("\n".join(failures))
        for failure in failures:
            self.warn(f"A test has failed, and the others go on: {failure}")
        return results

    def on_devices(self, name: str, entries: list[Entry], arguments: Arguments) -> TaskResult:
        """Run an operation. A drive's reservation does not count if its playbook has ended."""
        listed = self.entries(self.variable("lab_devices"))
        ended: list[str] = []
        caller: Arguments = {
            "given": [asdict(entry) for entry in (*entries, *listed)],
            "process": self.process,
            "ended": ended,
        }
        run = self.current_run
        while True:
            caller.update(self._describe_run(run) if run else {})
            try:
                result = self.operation(name, {**arguments, "devices": list(map(asdict, entries)), "caller": caller})
                return self._keep_commands(run, result)
            except LabError as error:
                holder = self._keep_commands(run, error.details).get("holder")
                if not holder or holder in ended or not self._has_ended(holder):
                    raise
                ended.append(holder)

    def _describe_run(self, run: RunFolder) -> Arguments:
        """Return what the host must know of the run.

        A run that is over has no say in what a later play finds under the same names.
        """
        manifest = run.part_for(self.host_name)
        is_under_way = manifest.status == "running" or run.state.path.exists()
        return {
            "planned": manifest.fingerprints(self.host_name) if is_under_way else {},
            "log": manifest.name_command_log(self.host_name),
            "last_logged": folder.last_command_id(run, self.host_name),
            **(self.describe_lease(manifest) if is_under_way or self.activity else {}),
        }

    def _keep_commands(self, run: RunFolder | None, reply: TaskResult) -> TaskResult:
        """Move the host's record of commands from its reply to the run's folder."""
        lines = reply.pop("commands", [])
        if run:
            folder.append_commands(run, self.host_name, lines)
        return reply

    def inspect(self, entries: list[Entry], arguments: Arguments) -> TaskResult:
        """Run the operation `inspect_rig`, with the controller's fio if its argument `fio` names one."""
        source = variables.parse_fio(arguments["fio"], self.host_name)
        if source is None:
            return self.with_tools("inspect_rig", entries, arguments)
        if self.is_windows:
            raise LabError(f"host {self.host_name}: lab_fio cannot bring a file to Windows; use lab_windows_fio")
        if not source.is_file():
            raise LabError(f"host {self.host_name}: lab_fio: there is no file {source} on the controller")
        with self.staged(str(source), "fio") as upload:
            return self.with_tools("inspect_rig", entries, {**arguments, "fio": upload, "fio_is_upload": True})

    def with_tools(self, name: str, entries: list[Entry], arguments: Arguments) -> TaskResult:
        """Run an operation that may ask for packages, install those, and run it again."""
        result = self.on_devices(name, entries, arguments)
        installed: list[str] = []
        earlier: list[str] = []
        while (wanted := result.pop("packages", None)) and not self._task.check_mode:
            if again := ", ".join(package for package in wanted if package in installed):
                raise LabError(f"host {self.host_name}: the programs of {again} are missing, although it is installed")
            _install_packages(self, wanted)
            installed += wanted
            earlier += result["changes"]
            result = self.on_devices(name, entries, arguments)
        return {**result, "changed": result["changed"] or bool(earlier), "changes": [*earlier, *result["changes"]]}

    def in_background(self, name: str, entries: list[Entry], arguments: Arguments) -> TaskResult:
        """Run an operation that may return before its work on a drive is done, and call it again until it is."""
        if self._task.check_mode or all(entry.file for entry in entries):
            return self.on_devices(name, entries, arguments)
        arguments = {**arguments, "job": uuid.uuid4().hex}
        self.waits_for_reconnection, said = True, None
        while (result := self.on_devices(name, entries, arguments)).get("running"):
            if result["progress"] not in (None, said):
                said = result["progress"]
                self.say(f"{self.host_name}: {said}")
                if self.activity:
                    self.activity.tell(said)
        return result

    def _has_ended(self, holder: str) -> bool:
        """Tell whether the playbook that reserved a drive is over.

        An earlier playbook of this run counts as ended, also if it ran on another controller.
        """
        run = self.current_run
        return playbook_process.has_ended(holder) or (run is not None and holder in run.manifest().playbooks[:-1])

    def tell_changes(self, result: TaskResult) -> TaskResult:
        prefix = "would change: " if self._task.check_mode else ""
        for change in result["changes"]:
            self.say(f"{self.host_name}: {prefix}{change}")
        return result


def _install_packages(action: LabAction, names: list[str]) -> None:
    """Install the tools that a host lacks, with Ansible's own modules.

    A driver's packages are installed on the host's side instead, because they have to be taken out again.
    """
    facts = action.execute("ansible.builtin.setup", {"gather_subset": ["!all", "!min", "pkg_mgr"]})
    manager = facts["ansible_facts"]["ansible_pkg_mgr"]
    if manager == "apt":
        # One unreachable repository does not mean that the packages cannot be had, so a failure is passed over.
        _run_action(
            action, "ansible.builtin.package", {"use": manager, "update_cache": True, "update_cache_retries": 1}
        )
    options = _FOR_APT if manager == "apt" else {}
    result = _run_action(action, "ansible.builtin.package", {"use": manager, "name": names, **options})
    if result.get("failed"):
        raise LabError(f"host {action.host_name}: {', '.join(names)} could not be installed: {result.get('msg')}")
    if manager == "apt" and "samba" in names:
        # Debian starts a server for everyone, on the port that a volume's own needs. Without systemd this fails.
        for name in ("smbd", "nmbd"):
            stopped = {"name": name, "state": "stopped", "enabled": False}
            _run_action(action, "ansible.builtin.service", {"use": "systemd", **stopped})


def _run_action(action: LabAction, name: str, arguments: Arguments) -> TaskResult:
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
