"""The runner's command line. The controller is its only caller."""

from __future__ import annotations

import argparse
import json
import math
import os
import signal
import sys
import threading
import time
from pathlib import Path

from ..devices import files, guard
from ..devices.model import Caller
from ..host import locks
from ..lab_error import LabError
from . import folder as test_folder
from .journal import Journal
from .native import native
from .sequence import Sequence
from .spec import Spec

# Marks the reply among whatever a login shell or sudo prints.
REPLY = "ssdlab-reply:"

_STOP_POLL_S = 0.25


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("command", choices=("run", "follow", "fetch", "remove"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--offset", type=int, default=0)
    parser.add_argument("--wait", type=float, default=0.0)
    parser.add_argument("--log", type=Path, help="for errors, where the caller cannot redirect them")
    arguments = parser.parse_args()
    if arguments.log:
        sys.stderr = arguments.log.open("a", encoding="utf-8")
    folder = arguments.folder.absolute()
    if arguments.command == "run":
        run(folder)
        return
    try:
        if arguments.command == "follow":
            reply = test_folder.follow(folder, arguments.offset, arguments.wait)
        elif arguments.command == "fetch":
            reply = test_folder.fetch(folder, arguments.offset)
        else:
            reply = test_folder.remove(folder)
    except (LabError, OSError) as error:
        reply = {"error": str(error)}
    print(REPLY + json.dumps(reply))


def run(folder: Path) -> None:
    """Run the test in `folder`. It is complete only if the journal's last record is `end`."""
    spec = Spec.from_json((folder / test_folder.SPEC).read_text(encoding="utf-8"))
    with (folder / test_folder.LOCK).open("ab") as alive:
        locks.acquire(alive.fileno(), math.inf)
        native.prepare()
        journal = Journal(folder)
        try:
            status, reason = _run_claimed(spec, folder, journal)
        except LabError as error:
            status, reason = "failed", str(error)
        journal.write("end", status=status, reason=reason)
        journal.close()


def _run_claimed(spec: Spec, folder: Path, journal: Journal) -> tuple[str, str | None]:
    with guard.blaming(spec.entry), guard.claimed(spec.entry, Caller(process=spec.process)) as claim:
        sequence = Sequence(
            spec.aimed_at(claim.device, files.native.name_for_fio(claim.device.path)), folder, journal, claim.descriptor
        )
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(sequence, "stopping", True))
        threading.Thread(target=_stop_when_told, args=(sequence, folder), daemon=True).start()
        journal.write("start", pid=os.getpid(), path=claim.device.path)
        return sequence.run()


def _stop_when_told(sequence: Sequence, folder: Path) -> None:
    """Windows has no signal for a process on another console."""
    while not (folder / test_folder.STOP).exists():
        time.sleep(_STOP_POLL_S)
    sequence.stopping = True
