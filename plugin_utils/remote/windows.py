"""What the controller sends to a Windows host: requests for the module `win_call`, and plain commands."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence

from ...module_utils.platform.windows.quoting import quoted
from ..config.windows_tools import Tool
from . import zipapp

# The form that Ansible's connections recognise as PowerShell, and pass on as it is.
_POWERSHELL = "PowerShell -NoProfile -NonInteractive -ExecutionPolicy Unrestricted -EncodedCommand"


def call(operation: str, options: Mapping[str, object], tools: list[Tool], *, dry_run: bool) -> dict[str, str]:
    program = zipapp.build("operations.windows_main")
    request = json.dumps({"operation": operation, "options": options, "dry_run": dry_run})
    return {
        **{tool.name: tool.folder for tool in tools},
        "program": base64.b64encode(program).decode(),
        "program_id": hashlib.sha256(program).hexdigest()[:12],
        "request": base64.b64encode(request.encode()).decode(),
    }


def command(words: Sequence[str], needs: str, otherwise: str) -> str:
    """Return a command line that runs `words` if the file `needs` is there, and else prints `otherwise`."""
    run = " ".join(map(quoted, words))
    return encoded(f"if ([IO.File]::Exists({quoted(needs)})) {{ & {run} }} else {{ {quoted(otherwise)} }}")


def encoded(script: str) -> str:
    return f"{_POWERSHELL} {base64.b64encode(script.encode('utf-16-le')).decode()}"
