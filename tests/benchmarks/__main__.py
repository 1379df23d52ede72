"""Measure the lab itself, and print the figures of docs/performance.md beside the bounds that they should keep."""

import argparse
import importlib
import io
import sys
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from rigs import UnavailableError

NAMES = (
    *("handover", "overhead", "size", "saturation", "turn", "planning", "state", "hosts", "endurance"),
    *("report", "trend", "importing", "publishing"),
)


def main():
    parser = argparse.ArgumentParser(prog="make bench ARGS=...", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.repeats < 1:
        parser.error("--repeats must be 1 or more")
    table = sys.stdout
    print("| Figure | Median (range) | Baseline | Target | |\n|---|---|---|---|---|", flush=True)
    for name in arguments.only:
        with TemporaryDirectory(prefix="ssdlab-bench-", dir="/var/tmp") as home, redirect_stdout(io.StringIO()):
            try:
                for figure in importlib.import_module(f"benchmarks.{name}").measure(Path(home), arguments.repeats):
                    print(figure.row(), file=table, flush=True)
            except UnavailableError as error:
                print(f"| {name} | Not measured: {error} | | | |", file=table, flush=True)


main()
