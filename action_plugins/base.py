"""What ssdlab's actions share: argument checks, and failures that are plain messages."""

from __future__ import annotations

import json
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any, ClassVar

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ansible_collections.ssd.lab.plugins.action import windows_calls
from ansible_collections.ssd.lab.plugins.module_utils.lab_error import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.hosts.patience import UnreachableError
from ansible_collections.ssd.lab.plugins.plugin_utils.hosts.running import Host
from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb import settings
from ansible_collections.ssd.lab.plugins.plugin_utils.results.folder import RunFolder

Arguments = dict[str, Any]
Result = dict[str, Any]

RUN_OPTIONS: Arguments = {"run_id": {"type": "str"}, "results_dir": {"type": "str", "default": "results"}}
HOST_TEST_OPTIONS: Arguments = {
    **RUN_OPTIONS,
    "tests": {"type": "list", "elements": "str"},
    "reconnect_s": {"type": "float", "default": 600},
}


class LabAction(ActionBase):
    """A lost connection becomes an ordinary failure here, because `rescue` does not see unreachable hosts."""

    OPTIONS: ClassVar[Arguments] = {}
    RUNS_IN_CHECK_MODE = False

    variables: dict[str, Any]

    @abstractmethod
    def act(self, arguments: Arguments) -> Result:
        """Do the work, or raise LabError."""

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        self.variables = task_vars or {}
        _, arguments = self.validate_argument_spec(self.OPTIONS)  # type: ignore[no-untyped-call]
        if self._task.check_mode and not self.RUNS_IN_CHECK_MODE:
            return {"changed": False, "msg": "not run in check mode"}
        try:
            return self.act(plain(arguments))
        except (LabError, OSError) as error:
            return {"failed": True, "msg": str(error)}

    @property
    def host_name(self) -> str:
        return str(self.variables["inventory_hostname"])

    @property
    def is_windows(self) -> bool:
        """Told by the connection, which needs no facts and no contact."""
        return getattr(self._connection._shell, "SHELL_FAMILY", None) in ("powershell", "cmd")

    @property
    def system(self) -> str:
        return "windows" if self.is_windows else "linux"

    def variable(self, name: str, default: object = None) -> Any:
        return plain(self._templar.template(self.variables.get(name, default)))

    def say(self, text: str) -> None:
        Display().display(text)

    def warn(self, text: str) -> None:
        Display().warning(text)

    def run_folder(self, arguments: Arguments) -> RunFolder:
        if not arguments["run_id"]:
            raise LabError("no run was planned in this playbook; name one with lab_run_id")
        return RunFolder.at(arguments["results_dir"], arguments["run_id"])

    def influxdb(self) -> settings.Settings | None:
        """Read straight from the variables: as a task's argument, the token could be logged."""
        value = self.variable("lab_influxdb")
        return settings.parse(value, f"host {self.host_name}") if value else None

    def host(self) -> Host:
        return Host(self.host_name, self._shell, self._start_runner, self.say)

    def module(self, name: str, arguments: Arguments) -> Result:
        if not self.is_windows:
            return self.execute(f"ssd.lab.{name}", arguments)
        may_install = self._may_install_on_windows(arguments)
        return windows_calls.call(self, name, arguments, may_install=may_install, dry_run=bool(self._task.check_mode))

    def execute(self, module: str, arguments: Arguments) -> Result:
        try:
            return self.checked(self._execute_module(module, arguments, task_vars=self.variables))
        except AnsibleConnectionFailure as error:
            raise self._unreachable(error) from None

    def checked(self, result: Result) -> Result:
        if result.get("failed"):
            printed = result.get("module_stderr", "") + result.get("module_stdout", "")
            raise LabError(
                f"host {self.host_name}: {result.get('msg', '')} {printed.strip()[-500:]}".strip(),
                **result.get("details", {}),
            )
        result.pop("invocation", None)
        return result

    @contextmanager
    def staged(self, source: str | None, name: str) -> Iterator[str]:
        """A temporary path on the host, with a copy of the controller's file `source` if there is one."""
        try:
            folder = self._connection._shell.tmpdir or self._make_tmp_path()
            copy = self._connection._shell.join_path(folder, name)
            if source:
                self._transfer_file(source, copy)  # type: ignore[no-untyped-call]
                self._fixup_perms2((folder, copy))  # type: ignore[no-untyped-call]
            try:
                yield copy
            finally:
                self._remove_tmp_path(folder)  # type: ignore[no-untyped-call]
        except AnsibleConnectionFailure as error:
            raise self._unreachable(error) from None
        except AnsibleError as error:
            raise LabError(f"host {self.host_name}: {name} could not be copied: {error}") from None

    def _may_install_on_windows(self, arguments: Arguments) -> bool:
        """Nothing works there without Python, so any action brings it. Only an inspection says for itself."""
        allowed = arguments["install"] if "fio" in arguments else self.variable("lab_install_tools", True)
        return boolean(allowed, strict=False) and not self.variables.get("ansible_check_mode")

    def _start_runner(self, arguments: Arguments) -> None:
        """Its `inputs` are a path on the controller."""
        with self.staged(arguments["inputs"], "input.zip") if arguments["inputs"] else nullcontext() as inputs:
            self.module("runner", {**arguments, "inputs": inputs})

    def _shell(self, command: str) -> str:
        try:
            result = self._low_level_execute_command(command)  # type: ignore[no-untyped-call]
        except AnsibleConnectionFailure as error:
            raise self._unreachable(error) from None
        return f"{result['stdout']}\n{result['stderr']}"

    def _unreachable(self, error: AnsibleConnectionFailure) -> UnreachableError:
        return UnreachableError(f"host {self.host_name} cannot be reached: {error}")


def plain(value: object) -> Any:
    """A copy in built-in types, free of Ansible's lazy and tagged ones."""
    return json.loads(json.dumps(value, default=lambda item: dict(item) if isinstance(item, Mapping) else str(item)))
