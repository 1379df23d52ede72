"""Asking PowerShell, in a way that no code page or language changes."""

from __future__ import annotations

import base64
import json
import pkgutil
import re
from typing import Any

from ...schema.errors import LabError
from ...system import tools, win32
from .quoting import quoted

_MARK = "ssdlab-json:"
_TIMEOUT_S = 600


def ask(purpose: str, script: str, arguments: str = "") -> Any:
    """Return the value of a script in this folder."""
    whole = _source("frame").replace("<# script #>", f"\n{_source(script)}").replace("<# arguments #>", arguments)
    options = ("-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-EncodedCommand")
    command = [win32.system_program("WindowsPowerShell", "v1.0", "powershell.exe"), *options]
    encoded = base64.b64encode(whole.encode("utf-16-le")).decode()
    printed = tools.run([*command, encoded], timeout_s=_TIMEOUT_S, check=False, title="PowerShell")
    found = re.search(rf"{_MARK}(\S+)", printed)
    reply = json.loads(base64.b64decode(found[1])) if found else {"error": printed.strip()[-300:] or "no reply"}
    if "error" in reply:
        raise LabError(f"PowerShell could not {purpose}: {reply['error']}")
    return reply["value"]


def arguments(**values: object) -> str:
    """Texts, lists of texts and numbers, as a script's named arguments."""

    def literal(value: object) -> str:
        if isinstance(value, list):
            return f"@({', '.join(map(literal, value))})"
        return str(value) if isinstance(value, int) else quoted(str(value))

    return " ".join(f"-{name} {literal(value)}" for name, value in values.items())


def _source(script: str) -> str:
    return (pkgutil.get_data(__package__, f"{script}.ps1") or b"").decode()
