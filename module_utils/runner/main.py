"""The runner's command line. The controller is its only caller."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

from ..schema.errors import LabError
from . import workdir

# Marks the reply among whatever a login shell or sudo prints.
REPLY = "ssdlab-reply:"


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("command", choices=("run", "follow", "fetch", "stop", "remove", "answer", "resume", "state"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--offset", type=int, default=0)
    parser.add_argument("--file", type=int, default=0)
    parser.add_argument("--wait", type=float, default=0.0)
    parser.add_argument("--wish", help="of the request that is answered")
    parser.add_argument("--answer", help="to the runner's request, as JSON")
    parser.add_argument("--leaving", help="the playbook that gives up the host's lease")
    parser.add_argument("--log", type=Path, help="for errors, where the caller cannot redirect them")
    arguments = parser.parse_args()
    if arguments.log:
        sys.stderr = arguments.log.open("a", encoding="utf-8")
    folder = arguments.folder.absolute()
    if arguments.command == "run":
        # Compiling it takes longer than all that the other commands do.
        from .test import run  # noqa: PLC0415

        run(folder)
        return
    reply: object = {}
    try:
        if arguments.command == "follow":
            reply = workdir.follow(folder, arguments.offset, arguments.wait)
        elif arguments.command == "fetch":
            reply = workdir.fetch(folder, arguments.file, arguments.offset)
        elif arguments.command == "stop":
            workdir.stop(folder)
        elif arguments.command == "answer":
            workdir.answer(folder, arguments.wish, arguments.answer)
        elif arguments.command == "resume":
            from .starting import resume  # noqa: PLC0415

            resume(folder, arguments.answer)
        elif arguments.command == "state":
            from .test import read_drive_state, read_spec  # noqa: PLC0415

            state = read_drive_state(read_spec(folder))
            reply = {"state": state and vars(state)}
        else:
            workdir.remove(folder, arguments.leaving)
    except (LabError, OSError) as error:
        reply = {"error": str(error)}
    print(REPLY + json.dumps(reply))
