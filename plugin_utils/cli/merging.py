"""`ssdlab merge`."""

# ruff: noqa: PLC0415

from __future__ import annotations

import argparse
from contextlib import nullcontext

from ...module_utils.schema.errors import LabError
from ..plan import names
from .judging import STATUSES
from .runs import database_of, history_elsewhere


def merge(arguments: argparse.Namespace) -> tuple[str, int]:
    """Make one run of several parts, judge it and report it. Its exit status is that of `check`."""
    from ..merging import runs
    from ..report import build, verdict

    names.check_run_id(arguments.run_id, "--run-id: ")
    if arguments.slices is not None and arguments.slices < 1:
        raise LabError("--slices must be 1 or more")
    with database_of(arguments) if arguments.url or arguments.bucket else nullcontext() as database:
        wanted = runs.Wanted(
            arguments.run_id, arguments.results_dir, arguments.runs, database, arguments.slices, arguments.baseline
        )
        run = runs.merge(wanted)
    verdict.judge(run, history_elsewhere(arguments, run.manifest()))
    lines = [build.build([run])]
    manifest = run.manifest()
    if manifest.unpublished() and not manifest.absent():
        lines.append(f"To have the whole run in InfluxDB too: ssdlab publish {run.path}")
    return "\n".join([*lines, f"Run {manifest.run_id}: {manifest.verdict}."]), STATUSES[manifest.verdict]
