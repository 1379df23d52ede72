"""What the module `linux_call` is to Linux: the program that `win_call` runs, with a request in a file."""

from __future__ import annotations

import argparse
import json
import sys
import time
from pathlib import Path

from ..platform.windows import processes
from ..schema.errors import LabError
from ..system import background
from . import call, registry

_START_TIMEOUT_S = 60.0


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("request", type=Path)
    parser.add_argument("--reply", type=Path)
    parser.add_argument("--log", type=Path, help="given to a detached copy, which does the work of a job")
    arguments = parser.parse_args()
    text = arguments.request.read_text(encoding="utf-8")
    request = json.loads(text)
    work = registry.find(request["operation"])
    options, dry_run = request["options"], request["dry_run"]
    if arguments.log:
        sys.stderr = arguments.log.open("a", encoding="utf-8")
        background.work_here(options["job"], call.bound(work, options, dry_run=dry_run))
        return
    reply = call.answer(work, options, dry_run=dry_run, start=lambda job, _: _start_copy(job, text))
    arguments.reply.write_text(json.dumps(reply), encoding="utf-8")


def _start_copy(job: str, request: str) -> None:
    record = background.job_record(job)
    record.path.parent.mkdir(parents=True, exist_ok=True)
    copy, log = record.path.with_suffix(".request"), record.path.with_name("errors.log")
    copy.write_text(request, encoding="utf-8")
    try:
        worker = processes.break_away([sys.executable, "-I", sys.argv[0], str(copy)], log)
        deadline = time.monotonic() + _START_TIMEOUT_S
        while worker.poll() is None and not record.path.exists() and time.monotonic() < deadline:
            time.sleep(0.02)
        if not record.path.exists():
            worker.kill()
            raise LabError(f"the work on the drive did not start; {log} may say why")
    finally:
        copy.unlink()
