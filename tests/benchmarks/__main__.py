"""Measure the lab itself, and print the figures of docs/performance.md beside the bounds that they should keep."""

import argparse
import importlib
import io
import sys
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import Figure, ratio, release
from rigs import UnavailableError

NAMES = (
    *(
        "handover",
        "overhead",
        "size",
        "integrity",
        "saturation",
        "rig_time",
        "turn",
        "planning",
        "state",
        "hosts",
        "endurance",
    ),
    *("response", "report", "soak", "fleet", "trend", "importing", "publishing"),
)

# The most that each of these figures may be of the last release's.
BESIDE_THE_RELEASE = {
    "trend": {"Trend of 365 runs: time": 0.5},
    "importing": {"Importing 10,000 outputs": 1},
    "report": {"Report of 12 series: time": 1},
}


def measure(name, home, repeats):
    figures = {}
    for figure in importlib.import_module(f"benchmarks.{name}").measure(home, repeats):
        figures[figure.name] = figure
        yield figure
    if shares := BESIDE_THE_RELEASE.get(name):
        released = release.figures(home, name, repeats)
        for title, share in shares.items():
            own, baseline = figures[title], released[title]
            holds = ratio(own.values, baseline) <= share
            yield Figure(title, own.unit, own.values, release.COMMIT, baseline, f"{share:g} times", holds)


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
                for figure in measure(name, Path(home), arguments.repeats):
                    print(figure.row(), file=table, flush=True)
            except UnavailableError as error:
                print(f"| {name} | Not measured: {error} | | | |", file=table, flush=True)


main()
