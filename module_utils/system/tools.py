"""Running the host's programs. A command is a list of arguments, and never meets a shell."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence

from ..schema import display
from ..schema.errors import LabError
from . import command_log

# sudo and ordinary users often lack these.
_SYSTEM_PATH = () if sys.platform == "win32" else ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/sbin")
_ENCODING = "oem" if sys.platform == "win32" else "utf-8"
_join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join


class ToolError(LabError):
    """The program ran, and reported a failure, or a success that did not happen."""

    def __init__(self, message: str, status: int = 0, printed: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.printed = printed


def search_path() -> str:
    return os.pathsep.join([os.environ.get("PATH", os.defpath), *_SYSTEM_PATH])


def find(name: str) -> str | None:
    return shutil.which(name, path=search_path())


def run(
    command: Sequence[object],
    *,
    timeout_s: float = 120,
    answer: str = "",
    check: bool = True,
    title: str = "",
    variables: dict[str, str] | None = None,
    changes: bool = False,
) -> str:
    """Return what the program printed on standard output.

    `answer` is typed at its prompts. `title` stands in messages for a command line that is too long for them.
    `variables` are added to its environment, which other users cannot read as they can its command line.
    `changes` tells the record of commands that this one changes a drive.
    """
    words = [str(word) for word in command]
    title = title or f"`{_join(words)}`"
    with command_log.command(words, changes=changes) as outcome:
        outcome.status, output, outcome.errors = _execute(words, title, timeout_s, answer, variables or {})
        outcome.output = printed = output.decode(_ENCODING, errors="replace")
    if check and outcome.status != 0:
        raise _failure(title, outcome.status, outcome.errors, printed)
    return printed


def ask(command: Sequence[str], *, timeout_s: float = 120) -> tuple[int, str]:
    """Return the exit status and the standard error of a program that changes nothing, and may exit with 0 in error."""
    with command_log.command(command) as outcome:
        status, output, outcome.errors = _execute(list(command), f"`{_join(command)}`", timeout_s, "", {})
        outcome.status, outcome.output = status, output.decode(_ENCODING, errors="replace")
    return status, outcome.errors


def run_binary(command: Sequence[object], *, purpose: str, timeout_s: float, changes: bool) -> bytes:
    """Return the bytes that the program wrote to standard output. `purpose` names the command in messages."""
    words = [str(word) for word in command]
    with command_log.command(words, changes=changes, purpose=purpose) as outcome:
        outcome.status, output, outcome.errors = _execute(words, purpose, timeout_s, "", {})
        outcome.output = output or ""
    if outcome.status != 0:
        raise _failure(purpose, outcome.status, outcome.errors, output.decode(_ENCODING, errors="replace"))
    return output


def _execute(
    words: list[str], title: str, timeout_s: float, answer: str, variables: dict[str, str]
) -> tuple[int, bytes, str]:
    """Return the program's exit status, its standard output and its standard error."""
    program = find(words[0])
    if program is None:
        raise LabError(f"{words[0]} is not installed")
    if program.lower().endswith((".bat", ".cmd")):
        raise LabError(f"{program} is a batch file, whose arguments cmd.exe would read as commands")
    environment = {**os.environ, "PATH": search_path(), "LC_ALL": "C", "DEBIAN_FRONTEND": "noninteractive", **variables}
    pipe = subprocess.PIPE
    process = subprocess.Popen([program, *words[1:]], env=environment, stdin=pipe, stdout=pipe, stderr=pipe)
    try:
        output, errors = process.communicate(answer.encode(), timeout_s)
    except subprocess.TimeoutExpired:
        # Not waited for: a process inside a drive's command cannot end before the drive answers.
        process.kill()
        raise LabError(f"{title} did not end within {display.duration(timeout_s)}, and may still be at work") from None
    return process.returncode, output, errors.decode(_ENCODING, errors="replace")


def _failure(title: str, status: int, errors: str, printed: str) -> ToolError:
    said = " ".join((errors.strip() or printed).split())[-400:] or "it gave no reason"
    return ToolError(f"{title} failed with status {status}: {said}", status, printed)
