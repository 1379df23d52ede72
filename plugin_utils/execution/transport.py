"""Reaching a host: the code and the commands that are sent to it, and trying again while it is out of reach."""

from __future__ import annotations

import base64
import hashlib
import io
import json
import re
import shlex
import time
import zipfile
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from ...module_utils.platform.windows.quoting import quoted
from ...module_utils.schema.errors import LabError
from .. import collection
from ..campaign.variables import WindowsTool
from ..results import recording
from ..run import playbook_process
from ..run.folder import RunFolder

# Ansible's WinRM and PSRP plugins let most of their libraries' errors through. They are known by name here, since
# the libraries are there only where Windows is tested.
_LOST = {
    "ansible.errors.AnsibleConnectionFailure",
    "requests.exceptions.ConnectionError",
    "requests.exceptions.Timeout",
    "requests.exceptions.ChunkedEncodingError",
    "winrm.exceptions.WinRMError",
    "winrm.exceptions.WinRMTransportError",
    "pypsrp.exceptions.WinRMError",
}

T = TypeVar("T")

_PAUSE_S = 5

OLDEST_PYTHON = (3, 9)
_REMEDIES = {
    "rhel": "dnf install python3.11",
    "suse": "zypper install python311",
    "ubuntu": "apt install python3.9, or python3 from 22.04 on",
    "debian": "apt install python3, from Debian 11 on",
}

_PACKAGE = "ssdlab_host"

# The form that Ansible's connections recognise as PowerShell, and pass on as it is.
_POWERSHELL = "PowerShell -NoProfile -NonInteractive -ExecutionPolicy Unrestricted -EncodedCommand"


def is_connection_lost(error: BaseException) -> bool:
    """Tell whether an error means that the connection is gone.

    A shell that the host forgot in a reboot counts too: it is a WS-Management fault.
    """
    kinds = {f"{kind.__module__}.{kind.__name__}" for kind in type(error).__mro__}
    return not kinds.isdisjoint(_LOST)


class UnreachableError(LabError):
    """The host could not be reached, which says nothing of the work on it."""


class TakenOverError(Exception):
    """Another playbook works on the host now. It is no LabError, since this one must record nothing more of it."""

    def __init__(self, host: str, holder: str) -> None:
        super().__init__(f"{playbook_process.describe(holder)} has taken over the host {host}, so this one leaves it")


def retry_while_unreachable(attempt: Callable[[], T], timeout_s: float, run: RunFolder | None, host: str) -> T:
    """Try again and again until the host answers or the time is over.

    A run notes a host that it has given up on, and does not wait for that one again.
    """
    deadline = None
    while True:
        try:
            return attempt()
        except UnreachableError as error:
            if deadline is None and run and host in run.part_for(host).missing:
                raise
            deadline = deadline or time.monotonic() + timeout_s
            if time.monotonic() >= deadline:
                if run:
                    recording.note_missing(run, host, str(error))
                raise
            time.sleep(_PAUSE_S)


# Whether a Linux host's Python is too old. A module cannot say so, since it does not even start there.


def python_check_command(interpreter: str) -> str:
    """Return a command line that works with any Python, and with none."""
    program = "import sys; print('ssdlab-python %d.%d' % sys.version_info[:2])"
    return f"/bin/sh -c {shlex.quote(f'cat /etc/os-release; {interpreter} -c {shlex.quote(program)}')}"


def python_problem(interpreter: str, printed: str) -> str | None:
    """`printed` is the output of `command`."""
    version = re.search(r"ssdlab-python (\d+)\.(\d+)", printed)
    if version and (int(version[1]), int(version[2])) >= OLDEST_PYTHON:
        return None
    found = f"{interpreter} is Python {version[1]}.{version[2]}" if version else f"{interpreter} cannot be run"
    names = re.findall(r"\w+", " ".join(re.findall(r"^ID(?:_LIKE)?=(.*)", printed, re.MULTILINE)))
    how = next((f" ({_REMEDIES[name]})" for name in names if name in _REMEDIES), "")
    return (
        f"ssdlab needs Python {OLDEST_PYTHON[0]}.{OLDEST_PYTHON[1]} or later, and {found}. Install a later one{how}; "
        "Ansible then finds it, unless ansible_python_interpreter names another."
    )


def build_zipapp(entry: str) -> bytes:
    """`entry` is the module with its `main`. The same code gives the same bytes."""
    sources = sorted(path for pattern in ("*.py", "*.ps1") for path in collection.HOST_CODE.rglob(pattern))
    files = {f"{_PACKAGE}/{path.relative_to(collection.HOST_CODE).as_posix()}": path.read_bytes() for path in sources}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in {"__main__.py": f"from {_PACKAGE}.{entry} import main\n\nmain()\n".encode(), **files}.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def windows_call(
    operation: str, options: Mapping[str, object], tools: list[WindowsTool], *, dry_run: bool
) -> dict[str, str]:
    program = build_zipapp("operations.windows_main")
    request = json.dumps({"operation": operation, "options": options, "dry_run": dry_run})
    return {
        **{tool.name: tool.folder for tool in tools},
        "program": base64.b64encode(program).decode(),
        "program_id": hashlib.sha256(program).hexdigest()[:12],
        "request": base64.b64encode(request.encode()).decode(),
    }


def windows_command(words: Sequence[str], needs: str, otherwise: str) -> str:
    """Return a command line that runs `words` if the file `needs` is there, and else prints `otherwise`."""
    run = " ".join(map(quoted, words))
    return encoded(f"if ([IO.File]::Exists({quoted(needs)})) {{ & {run} }} else {{ {quoted(otherwise)} }}")


def encoded(script: str) -> str:
    return f"{_POWERSHELL} {base64.b64encode(script.encode('utf-16-le')).decode()}"
