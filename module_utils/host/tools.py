"""Running the host's programs. A command is a list of arguments, and never meets a shell."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence

from .. import display
from ..lab_error import LabError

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
) -> str:
    """Return what the program printed on standard output.

    `answer` is typed at its prompts. `title` stands in messages for a command line that is too long for them.
    `variables` are added to its environment, which other users cannot read as they can its command line.
    """
    words = [str(word) for word in command]
    program = find(words[0])
    if program is None:
        raise LabError(f"{words[0]} is not installed")
    if program.lower().endswith((".bat", ".cmd")):
        raise LabError(f"{program} is a batch file, whose arguments cmd.exe would read as commands")
    title = title or f"`{_join(words)}`"
    environment = {**os.environ, "PATH": search_path(), "LC_ALL": "C", "DEBIAN_FRONTEND": "noninteractive"}
    environment.update(variables or {})
    pipe = subprocess.PIPE
    process = subprocess.Popen([program, *words[1:]], env=environment, stdin=pipe, stdout=pipe, stderr=pipe)
    try:
        printed, complained = (
            stream.decode(_ENCODING, errors="replace") for stream in process.communicate(answer.encode(), timeout_s)
        )
    except subprocess.TimeoutExpired:
        # Not waited for: a process inside a drive's command cannot end before the drive answers.
        process.kill()
        raise LabError(f"{title} did not end within {display.duration(timeout_s)}, and may still be at work") from None
    if check and process.returncode != 0:
        said = " ".join((complained.strip() or printed).split())[-400:] or "it gave no reason"
        raise ToolError(f"{title} failed with status {process.returncode}: {said}", process.returncode, printed)
    return printed
