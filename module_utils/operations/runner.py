"""Starting the runner of one test."""

from __future__ import annotations

import base64
from dataclasses import dataclass
from pathlib import Path

from ..runner import starting
from .call import Call, Reply


@dataclass(frozen=True)
class RunnerOptions:
    """All that a runner needs, and the folder that it works in.

    `program` is the zipapp in Base64, and `spec` the test as JSON.
    """

    folder: str
    program: str
    spec: str
    inputs: str | None = None
    password: str | None = None


def start(call: Call) -> Reply:
    if call.dry_run:
        return {"changed": True}
    options = call.read(RunnerOptions)
    zipapp = base64.b64decode(options.program)
    pid = starting.start(Path(options.folder), zipapp, options.spec, options.inputs, options.password)
    return {"changed": True, "pid": pid}
