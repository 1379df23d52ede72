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
    from ..parts import manifests
    from ..parts import merge as parts
    from ..report import build, verdict

    names.check_run_id(arguments.run_id, "--run-id: ")
    if arguments.slices is not None and arguments.slices < 1:
        raise LabError("--slices must be 1 or more")
    with database_of(arguments) if arguments.url or arguments.bucket else nullcontext() as database:
        given = {key: getattr(arguments, key) for key in ("run_id", "results_dir", "slices", "baseline", "without")}
        wanted = parts.Wanted(parts=arguments.runs, database=database, **given)
        run = parts.merge(wanted)
    verdict.judge(run, history_elsewhere(arguments, run.manifest()))
    lines = [build.build([run])]
    manifest = run.manifest()
    if manifest.unpublished() and not manifest.absent():
        lines.append(f"To have the whole run in InfluxDB too: ssdlab publish {run.path}")
    if any(why.startswith(manifests.NO_PART_HAS) for why in manifest.missing.values()):
        lines.append("If the run is meant to lack a host, name that with --without.")
    return "\n".join([*lines, f"Run {manifest.run_id}: {manifest.verdict}."]), STATUSES[manifest.verdict]
