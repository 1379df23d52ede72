"""The page of a run: report.html."""

from __future__ import annotations

from ..analysis import summary, trust, words
from ..analysis.results import Results
from ..run.manifest import STATUSES
from . import decision, facts, overview, page, rig_time
from .contents import Contents
from .excerpts import Excerpts


def render(results: Results, contents: Contents, title: str | None, excerpts: Excerpts) -> str:
    manifest = results.manifest
    measured = [(test, [one for one in results.with_jobs(test) if one.is_ok]) for test in manifest.tests]
    cautions = trust.explain(measured)
    verdicts = (one for run in results.runs for one in run.drive_verdicts)
    return page.render(
        "report.html.j2",
        title or summary.title(manifest),
        contents,
        cautions,
        excerpts,
        runs=results.runs,
        decision=decision.decide(results),
        health=summary.health(manifest),
        tested=overview.tested(results),
        verdict=trust.verdict(cautions, is_complete=all(run.is_complete for run in results.runs)),
        summary=summary.table(results, with_warnings=True),
        timing=words.explain_timing(one for _, own in measured for one in own),
        faults=summary.faults(manifest),
        has_unjudged_faults=any(run.faults and not run.drive_verdicts for run in results.runs),
        kept=summary.integrity(manifest),
        is_measured=any(own for _, own in measured),
        problems=summary.problems(manifest),
        differences=results.merger.differences,
        gates=sorted((gate for run in results.runs for gate in run.gates), key=lambda one: STATUSES.index(one.status)),
        drives=sorted(verdicts, key=lambda one: STATUSES.index(one.status)),
        history=summary.history(manifest),
        conditions=[
            facts.formats(manifest),
            facts.volumes(manifest),
            facts.conditions(manifest),
            rig_time.table(results),
            facts.health(results),
        ],
        platform=[facts.hosts(manifest), facts.devices(manifest), facts.settings(manifest)],
    )
