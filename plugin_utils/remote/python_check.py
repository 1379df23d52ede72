"""Whether a Linux host's Python is too old. A module cannot say so, since it does not even start there."""

from __future__ import annotations

import re
import shlex

OLDEST = (3, 9)
_REMEDIES = {
    "rhel": "dnf install python3.11",
    "suse": "zypper install python311",
    "ubuntu": "apt install python3.9, or python3 from 22.04 on",
    "debian": "apt install python3, from Debian 11 on",
}


def command(interpreter: str) -> str:
    """Return a command line that works with any Python, and with none."""
    program = "import sys; print('ssdlab-python %d.%d' % sys.version_info[:2])"
    return f"/bin/sh -c {shlex.quote(f'cat /etc/os-release; {interpreter} -c {shlex.quote(program)}')}"


def problem(interpreter: str, printed: str) -> str | None:
    """`printed` is the output of `command`."""
    version = re.search(r"ssdlab-python (\d+)\.(\d+)", printed)
    if version and (int(version[1]), int(version[2])) >= OLDEST:
        return None
    found = f"{interpreter} is Python {version[1]}.{version[2]}" if version else f"{interpreter} cannot be run"
    names = re.findall(r"\w+", " ".join(re.findall(r"^ID(?:_LIKE)?=(.*)", printed, re.MULTILINE)))
    how = next((f" ({_REMEDIES[name]})" for name in names if name in _REMEDIES), "")
    return (
        f"ssdlab needs Python {OLDEST[0]}.{OLDEST[1]} or later, and {found}. Install a later one{how}; "
        "Ansible then finds it, unless ansible_python_interpreter names another."
    )
