"""`ssdlab start`, `wait` and `stop`: a playbook that goes on without its terminal."""

from __future__ import annotations

import argparse
import getpass
import os
import secrets
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections import deque
from pathlib import Path

from ...module_utils.schema.errors import LabError
from ...module_utils.system import background
from ..plan import names, resume
from ..run import activity, closing, outline, status
from ..run.folder import RunFolder
from ..validation import units
from . import judging, supervisor

STILL_RUNNING = 3

_LOG = "playbook.log"
_POLL_S = 0.5
_LAST_LINES = 10
_PROMPTS = ("-k", "-K", "-J", "--step", "--ask-")
_PLAYBOOK_ENDINGS = (".yml", ".yaml")
_FLAGS = ("-b", "--become", "-C", "--check", "-D", "--diff", "--flush-cache", "--force-handlers", "--verbose")
# GitHub's runner and Jenkins end every process that still has these when its job is over.
_MARKS_OF_A_JOB = ("RUNNER_TRACKING_ID", "JENKINS_NODE_COOKIE", "JENKINS_SERVER_COOKIE", "BUILD_ID", "HUDSON_COOKIE")


def start(arguments: argparse.Namespace) -> tuple[str, int]:
    """Show the playbook until it has created or resumed its run, and then leave it."""
    words = arguments.for_ansible
    if prompt := next((word for word in words if word.startswith(_PROMPTS)), None):
        raise LabError(
            f"{prompt} asks at a terminal, and the playbook will have none; "
            "use --vault-password-file, --become-password-file or --connection-password-file"
        )
    playbook = [_find_ansible_playbook(), *words, *([] if _names_a_playbook(words) else ["ssd.lab.review"])]
    command = [*_leave_login(), sys.executable, "-I", supervisor.__file__, closing.RESULTS_GO_TO, _LOG, *playbook]
    kept = {name: value for name, value in os.environ.items() if name not in _MARKS_OF_A_JOB}
    process = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**kept, "PYTHONUNBUFFERED": "1"},
        start_new_session=True,
    )
    last = _show_plan(process)
    if not last.startswith(closing.RESULTS_GO_TO):
        return "", process.wait()
    run = shlex.quote(last.removeprefix(closing.RESULTS_GO_TO).removesuffix("\n"))
    lines = [
        "\nThe run goes on without this terminal.",
        f"  see where it stands:    ssdlab status {run}",
        f"  wait for its verdict:   ssdlab wait {run}",
        f"  end it early:           ssdlab stop {run}",
    ]
    if "SSH_AUTH_SOCK" in os.environ:
        lines.append("If your SSH agent ends with this login, the playbook can reach no host that needs its keys.")
    return "\n".join(lines), 0


def _show_plan(process: subprocess.Popen[bytes]) -> str:
    """Print what the playbook says until it is left alone or has ended, and return its last line."""
    assert process.stdout is not None
    last = b""
    try:
        for last in process.stdout:
            print(last.decode(errors="replace"), end="", flush=True)
    except (KeyboardInterrupt, BrokenPipeError):
        os.killpg(process.pid, signal.SIGINT)
        raise
    return os.fsdecode(last)


def _find_ansible_playbook() -> str:
    found = shutil.which(
        "ansible-playbook", path=os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    )
    if found is None:
        raise LabError("ansible-playbook is neither beside ssdlab's Python nor on the PATH")
    return found


def _names_a_playbook(words: list[str]) -> bool:
    """Tell whether a word names a playbook, and is not the value of an option."""

    def takes_a_value(word: str) -> bool:
        is_whole = "=" in word if word.startswith("--") else len(word) > 2
        return word.startswith("-") and not is_whole and word not in (*_FLAGS, "-v")

    free = (word for before, word in zip(["", *words], words, strict=False) if not takes_a_value(before))
    return any(not word.startswith("-") and (word.endswith(_PLAYBOOK_ENDINGS) or word.count(".") == 2) for word in free)


def in_own_scope(*, is_root: bool) -> list[str]:
    """Return the words that have systemd run a command in a scope of its own, with the caller's environment."""
    unit = f"--unit=ssdlab-{secrets.token_hex(4)}"
    return ["systemd-run", *([] if is_root else ["--user"]), "--scope", "--quiet", "--collect", unit]


def _leave_login() -> list[str]:
    """Return the words that take a command out of the login or the job, where systemd has a lasting place for it.

    A user's own systemd ends with the last login unless it lingers, and would take the scope with it.
    """
    is_root, user = os.geteuid() == 0, getpass.getuser()
    if Path("/run/systemd/system").is_dir() and (is_root or Path("/var/lib/systemd/linger", user).exists()):
        trial = subprocess.run([*in_own_scope(is_root=is_root), "true"], capture_output=True, check=False)
        if trial.returncode == 0:
            return in_own_scope(is_root=is_root)
    if background.would_be_killed():
        raise LabError(f"logind would end the playbook with this login; first run: loginctl enable-linger {user}")
    return []


def _find_one(name: str, results_dir: str) -> RunFolder:
    """The id of a sliced run stands for its slice, if this controller has only one."""
    run, *others = names.find_run_or_slices(name, results_dir)
    if others:
        raise LabError(f"{name} has the slices {', '.join(one.path.name for one in (run, *others))}; name one")
    return run


class _Log:
    """The playbook's output, from its last few lines on. A playbook that `start` did not begin has none."""

    def __init__(self, run: RunFolder) -> None:
        self._path, self._read_to = run.path / _LOG, 0

    def print_news(self) -> None:
        if not self._path.exists():
            return
        with self._path.open("rb") as stream:
            stream.seek(self._read_to)
            lines = deque(stream, maxlen=None if self._read_to else _LAST_LINES)
            self._read_to = stream.tell()
        print(b"".join(lines).decode(errors="replace"), end="", flush=True)


def wait(arguments: argparse.Namespace) -> tuple[str, int]:
    """Follow a run until its playbook has ended, and then give its verdict as `check` does."""
    try:
        deadline = time.monotonic() + units.seconds(arguments.timeout) if arguments.timeout else None
    except ValueError as error:
        raise LabError(f"--timeout: {error}") from None
    run = _find_one(arguments.runs[0], arguments.results_dir)
    log = _Log(run)
    while (playbooks := outline.read(run).playbooks) and activity.is_at_work(run, playbooks[-1]):
        while activity.is_at_work(run, playbooks[-1]):
            log.print_news()
            if deadline and time.monotonic() >= deadline:
                return f"{status.find(run).describe()} It goes on; wait for it again.", STILL_RUNNING
            time.sleep(_POLL_S)
        # A playbook that stops the run takes it over within this time.
        time.sleep(2 * resume.POLL_S)
        log.print_news()
    text, exit_status = judging.check(argparse.Namespace(**{**vars(arguments), "runs": [str(run.path)]}))
    return "\n".join([text, *(one.describe() for one in status.find(run).remedies)]), exit_status


def stop(arguments: argparse.Namespace) -> tuple[str, int]:
    """Run the playbook that stops a run, by default with the hosts that the run's own playbook had."""
    if arguments.run:
        run = _find_one(arguments.run, arguments.results_dir)
        if (found := status.find(run)).state in ("over", "incomplete") and not any(
            one.left_on for one in found.outline.tests
        ):
            return f"{found.describe()} There is nothing to stop.", 0
    else:
        run = resume.only_unfinished(arguments.results_dir)
    hosts = [word for source in arguments.inventory for word in ("-i", source)]
    hosts = hosts or status.name_inventories(activity.read_playbook(run))
    variables = [word for value in arguments.extra_vars for word in ("-e", value)]
    words = [*hosts, *variables, *arguments.for_ansible, *closing.name_run(run, with_campaign=False)]
    return "", subprocess.run([_find_ansible_playbook(), *words, "ssd.lab.stop"], check=False).returncode
