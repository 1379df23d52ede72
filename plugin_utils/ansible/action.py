"""What ssdlab's actions share: argument checks, and failures that are plain messages."""

from __future__ import annotations

import atexit
import errno
import gc
import json
import mmap
import os
import subprocess
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import filter_loader, test_loader
from ansible.utils.display import Display

from ...module_utils.schema.errors import LabError
from ..campaign import inventory
from ..campaign import variables as lab_variables
from ..campaign.switches import Switch
from ..campaign.variables import WindowsTool
from ..execution import follow, transport
from ..execution.follow import Host
from ..execution.power_cycle import Connection
from ..execution.transport import TakenOverError, UnreachableError, retry_while_unreachable
from ..influxdb import live, settings
from ..influxdb.live import Outage
from ..plan import names
from ..run import closing, playbook_process
from ..run.activity import Activity
from ..run.folder import RunFolder
from ..run.manifest import Manifest
from ..validation import units
from . import variables
from .variables import Spellings, plain

Arguments = dict[str, Any]
TaskResult = dict[str, Any]
T = TypeVar("T")

_LONGEST_CRASH = 1500

_LONGEST_PATH = 4096
_watched_run = mmap.mmap(-1, _LONGEST_PATH)


def _keep_workers_small() -> None:
    """Prepare the playbook's own process, which forks a worker for each task and host. A test's lives for hours.

    What the playbook has loaded before it forks, its workers share, until they write to it.
    """
    # Collecting garbage among what it inherited would make a worker copy all those pages, about 25 MB.
    os.register_at_fork(after_in_child=gc.freeze)
    # Asking for one loads all of Ansible's, as each worker would otherwise do for its task's first condition.
    filter_loader.get("ansible.builtin.bool")
    test_loader.get("ansible.builtin.truthy")


_keep_workers_small()


class LabAction(ActionBase):
    """The base of all actions. Each takes the options that its file in library/ documents.

    A lost connection becomes an ordinary failure here, because `rescue` does not see unreachable hosts.
    """

    RUNS_IN_CHECK_MODE = False

    variables: Arguments
    arguments: Arguments
    # Outside a run, only work that goes on without the connection is worth waiting for.
    waits_for_reconnection = False
    # It is known once this playbook has taken a run.
    activity: Activity | None = None

    @abstractmethod
    def act(self, arguments: Arguments) -> TaskResult:
        """Do the work, or raise LabError."""

    def run(self, tmp: str | None = None, task_vars: Arguments | None = None) -> TaskResult:
        super().run(tmp, task_vars)
        self.variables = task_vars or {}
        name = type(self).__module__.rpartition(".")[2]
        spec = variables.documented_options(name)
        _, arguments = self.validate_argument_spec(spec)  # type: ignore[no-untyped-call]
        if self._task.check_mode and not self.RUNS_IN_CHECK_MODE:
            return {"changed": False, "msg": "not run in check mode"}
        self.arguments = plain(arguments)
        playbook_process.end_with_parent()
        if watched := _read_watched_run():
            self.activity = Activity(watched, self.variables["inventory_hostname"], self.process, name)
        try:
            lab_variables.check_names(self.variables, self.host_name)
            self.arguments |= variables.typed_options(self.host_name, self._task.args, spec, self._spellings)
            return self.act(dict(self.arguments))
        except TakenOverError as error:
            # No `rescue` sees such a result, so the playbook records nothing more of the host.
            return {"unreachable": True, "msg": str(error)}
        except (LabError, OSError) as error:
            run = self.current_run
            if run and isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                remedy = f"Make room, and resume with the same inventory: {closing.command(run, 'review')}"
                return {"failed": True, "msg": f"the controller's disk is full, at {run.path}. {remedy}"}
            return {"failed": True, "msg": str(error)}

    @property
    def host_name(self) -> str:
        """Return the name of the host that is contacted. A task for a client is delegated to it."""
        return str(self.arguments.get("client") or self.variables["inventory_hostname"])

    @property
    def process(self) -> str:
        return playbook_process.token(os.getppid())

    @property
    def current_run(self) -> RunFolder | None:
        """Return the run that the task names, if that exists."""
        given = self.arguments
        if given.get("run_dir"):
            run = RunFolder(Path(given["run_dir"]))
        elif given.get("run_id") and given.get("results_dir"):
            run = RunFolder.at(given["results_dir"], given["run_id"])
        else:
            return None
        return run if run.manifest_path.exists() else None

    @property
    def is_windows(self) -> bool:
        """Tell the host's system from its connection, which needs no facts and no contact."""
        return getattr(self._connection._shell, "SHELL_FAMILY", None) in ("powershell", "cmd")

    @property
    def system(self) -> str:
        return "windows" if self.is_windows else "linux"

    def variable(self, name: str, default: object = None) -> Any:
        if self.arguments.get("client"):
            return self.host_variable(self.host_name, name, default)
        return variables.read(
            self.host_name, name, lambda: self._templar.template(self.variables.get(name, default)), self._spellings
        )

    def host_variable(self, host: str, name: str, default: object = None) -> Any:
        return variables.read(host, name, lambda: self.variables["hostvars"][host].get(name, default), self._spellings)

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings(self._loader)

    def say(self, text: str) -> None:
        Display().display(text)

    def warn(self, text: str) -> None:
        Display().warning(text)

    def run_folder(self, arguments: Arguments) -> RunFolder:
        if not arguments["run_id"]:
            raise LabError("no run was planned in this playbook; name one with lab_run_id")
        return RunFolder.at(arguments["results_dir"], arguments["run_id"])

    def own_run_id(self) -> str:
        """Return the id of the run that the user names. For a job slice, that is the id of its own part."""
        given, hosts = self.arguments["run_id"], self.variables["ansible_play_hosts_all"]
        return given if self.slices == 1 else names.slice_id(self.arguments["results_dir"], given, hosts)

    @property
    def slices(self) -> int:
        return lab_variables.parse_slices(self.variable("lab_slices", 1), self.host_name)

    def describe_lease(self, manifest: Manifest) -> Arguments:
        """Return what a host needs to keep other controllers off its part of a run that this playbook has taken."""
        if self.process not in manifest.playbooks or self.host_name not in manifest.hosts:
            return {}
        if self.process != manifest.playbooks[-1]:
            raise TakenOverError(self.host_name, manifest.playbooks[-1])
        return {"process": self.process, "lease": str(follow.lease_path(manifest, self.host_name))}

    def influxdb(self) -> settings.Settings | None:
        """Return the database from the variables. As a task's argument, its token could be logged."""
        value = self.variable("lab_influxdb")
        return settings.parse(value, f"host {self.host_name}") if value else None

    def host(self) -> Host:
        database, run = self.influxdb(), self.current_run
        return Host(
            self.host_name,
            lambda command: self._reconnecting(lambda: self._shell(command)),
            lambda options: self._reconnecting(lambda: self._start_runner(asdict(options))),
            self.say,
            partial(live.send, database, Outage(run, self.warn)) if database and run else None,
            self.switches,
            Connection(self._spawn, self.forget_connection) if self._connection.transport == "ssh" else None,
            self.process,
            self.activity.follow if self.activity else None,
        )

    def switches(self, host: str | None = None) -> dict[str, Switch]:
        """Return a host's power switches by device. As a task's argument, a password in one could be logged."""
        host = host or self.host_name
        devices, of_host = (self.host_variable(host, name) for name in ("lab_devices", "lab_power_switch"))
        return inventory.parse_switches(devices, of_host, host)

    def forget_connection(self) -> None:
        """Drop the connection that Ansible keeps open, which a loss of power has left dead without a word."""
        if self._connection.transport == "ssh":
            self._connection.reset()

    def _spawn(self, command: str) -> subprocess.Popen[bytes]:
        """Start a command over SSH with pipes to it, for which Ansible has no call. It can ask for no password."""
        ssh: Any = self._connection
        program = ssh.get_option("ssh_executable")
        words = ssh._build_command(program, "ssh", "-T", "-o", "BatchMode=yes", ssh.host, command)
        pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(words[words.index(os.fsencode(program)) :], start_new_session=True, **pipes)

    def probe(self) -> None:
        self._shell(transport.encoded("exit 0") if self.is_windows else "true")

    def operation(self, name: str, arguments: Arguments) -> TaskResult:
        """Have the host do one of the operations in module_utils, and return its result."""
        return self._reconnecting(lambda: self.try_operation(name, arguments))

    def _reconnecting(self, attempt: Callable[[], T]) -> T:
        run, given = self.current_run, self.arguments.get("reconnect_s")
        try:
            timeout_s = units.seconds(self.variable("lab_reconnect_s", 600) if given is None else given)
        except ValueError as error:
            raise LabError(f"host {self.host_name}: lab_reconnect_s: {error}") from None
        timeout_s = timeout_s if run or self.waits_for_reconnection else 0
        answer = retry_while_unreachable(attempt, timeout_s, run, self.host_name)
        if self.activity:
            self.activity.hear()
        return answer

    def try_operation(self, name: str, arguments: Arguments) -> TaskResult:
        """Have the host do an operation, without waiting for a host that is out of reach."""
        if not self.is_windows:
            return self.execute("ssd.lab.linux_call", {"operation": name, "request": json.dumps(arguments)})
        may_install = self._may_install_on_windows(arguments)
        return _call_on_windows(self, name, arguments, may_install=may_install, dry_run=bool(self._task.check_mode))

    def execute(self, module: str, arguments: Arguments) -> TaskResult:
        with self.connected():
            result = self._execute_module(module, arguments, task_vars=self.variables)
        if result.get("failed") and "details" not in result and not self.is_windows:
            self._check_python()
        return self.checked(result)

    def checked(self, result: TaskResult) -> TaskResult:
        """Return a module's result, or raise LabError if it failed.

        A failure of ssdlab's own has `details`. Any other may be a crash, which is shown.
        """
        if holder := result.get("details", {}).get("taken_by"):
            raise TakenOverError(self.host_name, holder)
        if result.get("failed"):
            crash = "" if "details" in result else _describe_crash(result)
            raise LabError(
                f"host {self.host_name}: {result.get('msg', '')} {crash}".strip(), **result.get("details", {})
            )
        result.pop("invocation", None)
        return result

    def _check_python(self) -> None:
        named = self.variable("ansible_python_interpreter") or "auto"
        known = self.variables.get("ansible_facts", {}).get("discovered_interpreter_python")
        interpreter = str((self._discovered_interpreter or known or "python3") if named.startswith("auto") else named)
        if problem := transport.python_problem(interpreter, self._shell(transport.python_check_command(interpreter))):
            raise LabError(f"host {self.host_name}: {problem}")

    @contextmanager
    def staged(self, source: str | None, name: str) -> Iterator[str]:
        """Lend a temporary path on the host, with a copy of the controller's file `source` if there is one."""
        try:
            with self.connected():
                folder = self._connection._shell.tmpdir or self._make_tmp_path()
                copy = self._connection._shell.join_path(folder, name)
                if source:
                    self._transfer_file(source, copy)  # type: ignore[no-untyped-call]
                    self._fixup_perms2((folder, copy))  # type: ignore[no-untyped-call]
                try:
                    yield copy
                finally:
                    self._remove_tmp_path(folder)  # type: ignore[no-untyped-call]
        except AnsibleError as error:
            raise LabError(f"host {self.host_name}: {name} could not be copied: {error}") from None

    @contextmanager
    def outside_check_mode(self) -> Iterator[None]:
        """Leave check mode within this block, for a task that only looks in a playbook that may change the host."""
        was, self._task.check_mode = self._task.check_mode, False
        try:
            yield
        finally:
            self._task.check_mode = was

    def _may_install_on_windows(self, arguments: Arguments) -> bool:
        """Tell whether Python and fio may be installed.

        Nothing works there without Python, so any action brings it. Only an inspection says for itself.
        """
        allowed = arguments["install"] if "fio" in arguments else self.variable("lab_install_tools", True)
        return boolean(allowed, strict=False) and not self.variables.get("ansible_check_mode")

    def _start_runner(self, arguments: Arguments) -> None:
        """Start a runner, after copying its `inputs` from the controller."""
        with self.staged(arguments["inputs"], "input.zip") if arguments["inputs"] else nullcontext() as inputs:
            run = self.current_run
            caller = self.describe_lease(run.part_for(self.variables["inventory_hostname"])) if run else {}
            self.try_operation("runner", {**arguments, "inputs": inputs, "caller": caller})

    def _shell(self, command: str) -> str:
        with self.connected():
            result = self._low_level_execute_command(command)  # type: ignore[no-untyped-call]
        return f"{result['stdout']}\n{result['stderr']}"

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Turn a lost connection into UnreachableError, after which the next command connects anew."""
        try:
            yield
        except Exception as error:
            if not transport.is_connection_lost(error):
                raise
            if self._connection.transport in ("winrm", "psrp"):
                # These keep their dead shell. A reset forgets it, even if no other can be opened yet.
                with suppress(Exception):
                    self._connection.reset()
                self._connection._connected = False
            raise UnreachableError(f"host {self.host_name} cannot be reached: {error}") from None


def _describe_crash(result: TaskResult) -> str:
    """Return what a module printed as it crashed.

    From 2.19 on, ansible-core gives an exception as an object, and prints nothing of it.
    """
    event = getattr(result.get("exception"), "event", None)
    said = [] if event is None else [event.msg, event.formatted_traceback]
    said += [result.get(key) for key in ("module_stderr", "module_stdout", "exception")]
    texts = (text.strip() for text in said if isinstance(text, str) and text != result.get("msg"))
    return "\n".join(filter(None, texts))[-_LONGEST_CRASH:]


# Saying how to go on when a playbook ends before its run does, as after Ctrl-C.
#
# Only the workers know the run, and only the playbook's own process lives to the end. They share a page of memory.


def watch_run(run: RunFolder | None) -> None:
    """Name the run that this playbook works on, or None once all has been said about it."""
    _watched_run[:] = os.fsencode(run.path if run else "").ljust(_LONGEST_PATH, b"\0")


def _read_watched_run() -> RunFolder | None:
    path = os.fsdecode(_watched_run[:].rstrip(b"\0"))
    return RunFolder(Path(path)) if path else None


@atexit.register
def _say_how_to_go_on() -> None:
    if run := _read_watched_run():
        with suppress(LabError, OSError):
            if words := closing.close_and_advise(run):
                Display().display(words)


def _call_on_windows(
    action: LabAction, name: str, arguments: Arguments, *, may_install: bool, dry_run: bool
) -> TaskResult:
    """Return the result of the operation of that name."""
    names = ["python", "fio"] if arguments.get("fio") == "fio" else ["python"]
    tools = [
        lab_variables.parse_windows_tool(one, action.variable(f"lab_windows_{one}"), action.host_name) for one in names
    ]
    options = transport.windows_call(name, arguments, tools, dry_run=dry_run)
    result = action.execute("ssd.lab.win_call", options)
    missing = [tool for tool in tools if tool.name in result["missing"]]
    lacking = " and ".join(tool.name for tool in missing)
    if missing and not may_install:
        raise LabError(
            f"host {action.host_name} has no {lacking} for ssdlab yet; "
            "the review installs what is missing, and so does -e lab_install_tools=true without --check"
        )
    with action.outside_check_mode():
        for tool in missing:
            _install(action, tool)
    if missing:
        action.say(f"{action.host_name}: install {lacking}")
        result = action.execute("ssd.lab.win_call", options)
    reply = action.checked(json.loads(result["reply"]))
    return {**reply, "changed": True} if missing else reply


def _install(action: LabAction, tool: WindowsTool) -> None:
    source = tool.source
    with action.staged(source.file, tool.name + source.ending) as package:
        if source.url:
            _download(action, tool, package)
        options = {"name": tool.name, "folder": tool.folder, "package": package, "checksum": source.checksum}
        action.execute("ssd.lab.win_tool", options)


def _download(action: LabAction, tool: WindowsTool, package: str) -> None:
    remedy = f"without internet on the host, set lab_windows_{tool.name} to a copy on the controller"
    try:
        action.execute("ansible.windows.win_get_url", {"url": tool.source.url, "dest": package, "url_timeout": 120})
    except LabError as error:
        raise type(error)(f"{error}; {remedy}") from None
    except AnsibleError as error:
        install = "`ansible-galaxy collection install ansible.windows`"
        raise LabError(f"{error} Windows hosts need the collection that {install} adds") from None
