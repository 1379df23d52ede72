"""The commands that judge a run."""

# ruff: noqa: PLC0415

from __future__ import annotations

import argparse

from ...module_utils.schema.errors import LabError
from ..planning import baselines
from ..planning.loading import load
from ..runs.folder import RunFolder
from ..validation import units
from .runs import only_run

STATUSES = {"passed": 0, "failed": 1, "broken": 2}


def check(arguments: argparse.Namespace) -> tuple[str, int]:
    """Judge a run's gates again, and return the text and the exit status.

    The manifest keeps the outcome of the run's own gates.
    """
    from ..analysis import gating, summary
    from ..analysis.results import Results
    from ..report import build

    run = only_run(arguments)
    results = Results.read([run])
    manifest = results.manifest
    gates = (load(arguments.campaign).campaign if arguments.campaign else manifest.campaign).gates
    manifest.gates = gating.judge(results, gates, baselines.find(arguments.baseline or manifest.baseline, run, gates))
    lines = [*summary.problems(manifest), *summary.unpublished(manifest), *summary.gates(manifest)]
    if run.is_writable:
        build.write_verdict(run, results)
    else:
        lines.append(f"{run.path} is read-only, so junit.xml and summary.md stay as they are.")
    verdict = summary.verdict(manifest)
    state = {"running": " It is unfinished."}.get(manifest.status, "") + ("" if gates else " It has no gates.")
    return "\n".join([*lines, f"Run {manifest.run_id}: {verdict}.{state}"]), STATUSES[verdict]


def compare(arguments: argparse.Namespace) -> str:
    from ..analysis import comparison
    from ..analysis.results import Results

    try:
        tolerance_pct = units.percent(arguments.tolerance)
    except ValueError as error:
        raise LabError(f"--tolerance: {error}") from None
    base, new = (Results.read([RunFolder.named(name, arguments.results_dir)]) for name in arguments.runs)
    return comparison.describe(base, new, tolerance_pct, every=arguments.all)
