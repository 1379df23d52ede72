"""The runner's command line. The controller is its only caller."""

from __future__ import annotations

import argparse
import json
import os
import signal
from pathlib import Path

from ..devices import guard
from ..devices.model import Caller
from ..lab_error import LabError
from . import folder as test_folder
from . import linux
from .journal import Journal
from .sequence import Sequence
from .spec import Spec

# Marks the reply among whatever a login shell or sudo prints.
REPLY = "ssdlab-reply:"


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("command", choices=("run", "follow", "fetch", "remove"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--offset", type=int, default=0)
    parser.add_argument("--wait", type=float, default=0.0)
    arguments = parser.parse_args()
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
        linux.lock(alive)
        journal = Journal(folder)
        try:
            status, reason = _run_claimed(spec, folder, journal)
        except LabError as error:
            status, reason = "failed", str(error)
        journal.write("end", status=status, reason=reason)
        journal.close()


def _run_claimed(spec: Spec, folder: Path, journal: Journal) -> tuple[str, str | None]:
    with guard.blaming(spec.entry), guard.claimed(spec.entry, Caller(process=spec.process)) as claim:
        sequence = Sequence(spec.aimed_at(claim.device), folder, journal, claim.descriptor)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(sequence, "stopping", True))
        journal.write("start", pid=os.getpid(), path=claim.device.path)
        return sequence.run()
