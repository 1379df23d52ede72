"""The commands that judge a run."""

# ruff: noqa: PLC0415

from __future__ import annotations

import argparse
from pathlib import Path

from ...module_utils.schema.errors import LabError
from ...module_utils.system import atomic
from ..plan.loading import load
from ..run import listing
from ..validation import units
from .runs import checked_file, only_run, runs_of

STATUSES = {"passed": 0, "failed": 1, "broken": 2}
_COMPARISON = "comparison.html"


def check(arguments: argparse.Namespace) -> tuple[str, int]:
    """Judge a run's gates again, and return the text and the exit status.

    The manifest keeps the outcome of the run's own gates.
    """
    from ..analysis import gates, summary
    from ..analysis.results import Results
    from ..report import build

    run = only_run(arguments)
    results = Results.read([run])
    manifest = results.manifest
    wanted = (load(arguments.campaign).campaign if arguments.campaign else manifest.campaign).gates
    base = listing.find_baseline(arguments.baseline or manifest.baseline, run, wanted)
    manifest.gates = gates.judge(results, wanted, base, run)
    lines = [*summary.problems(manifest), *summary.unpublished(manifest), *summary.gates(manifest)]
    if run.is_writable:
        build.write_verdict(run, results)
    else:
        lines.append(f"{run.path} is read-only, so junit.xml and summary.md stay as they are.")
    verdict = summary.verdict(manifest)
    state = {"running": " It is unfinished."}.get(manifest.status, "") + ("" if wanted else " It has no gates.")
    return "\n".join([*lines, f"Run {manifest.run_id}: {verdict}.{state}"]), STATUSES[verdict]


def compare(arguments: argparse.Namespace) -> str:
    from ..analysis import comparison
    from ..analysis.results import FOR_GATES, Results
    from ..report import comparison_page

    try:
        tolerance_pct = units.percent(arguments.tolerance)
    except ValueError as error:
        raise LabError(f"--tolerance: {error}") from None
    with runs_of(arguments) as (runs, _):
        base, new = (Results.read([run], FOR_GATES) for run in runs)
    found = comparison.compare(base, new, tolerance_pct, arguments.pair, every=arguments.all)
    if arguments.output or arguments.url:
        page = checked_file(arguments.output or Path(_COMPARISON), "--output")
    elif runs[1].is_writable:
        page = runs[1].path / _COMPARISON
    else:
        return f"{found.text()}\n\n{runs[1].path} is read-only; for a page, give --output."
    atomic.write_text(page, comparison_page.render(found, (base.manifest.run_id, new.manifest.run_id)))
    return f"{found.text()}\n\nPage: {page}"
