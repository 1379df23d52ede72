"""The commands that judge a run."""

# ruff: noqa: PLC0415

from __future__ import annotations

import argparse
import getpass
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from ...module_utils.schema.errors import LabError
from ...module_utils.system import atomic
from ..cautions import Code
from ..methods.base import IMPORTED
from ..plan.loading import load
from ..results import store
from ..run import listing
from ..run.folder import RunFolder
from ..run.manifest import NO_BASELINE, Acceptance
from ..validation import units
from ..validation.models import Name, validate
from .runs import checked_file, database_of, history_elsewhere, judge_if_due, only_run, runs_of

if TYPE_CHECKING:
    from ..analysis.results import Results
    from ..report.verdict import SecondOpinion

STATUSES = {"passed": 0, "failed": 1, "inconclusive": 1, "not judged": 1, "broken": 2}
_COMPARISON = "comparison.html"


@contextmanager
def _run_anywhere(arguments: argparse.Namespace) -> Iterator[tuple[RunFolder, bool]]:
    """Lend the run that is named, and tell whether it has a folder. One that has none comes from the database."""
    name, has_database = arguments.runs[0], arguments.url or arguments.bucket
    is_latest = name == listing.LATEST and listing.newest_first(Path(arguments.results_dir))
    if not has_database or is_latest or RunFolder.named(name, arguments.results_dir).manifest_path.exists():
        yield only_run(arguments), True
    else:
        with runs_of(arguments) as (runs, _):
            yield runs[0], False


def check(arguments: argparse.Namespace) -> tuple[str, int]:
    """Return a run's verdict as text and as an exit status. Other gates or another baseline leave its own as it is."""
    from ..analysis import summary
    from ..analysis.results import Results
    from ..report import verdict

    with _run_anywhere(arguments) as (run, has_folder):
        judge_if_due(run, arguments)
        results = Results.read([run])
        manifest = results.manifest
        if manifest.lacks_judgement and not manifest.is_slice:
            manifest.take_judgement(verdict.judge_own(run, history_elsewhere(arguments, manifest)))
        has_other_baseline = arguments.baseline and any(gate.needs_baseline for gate in manifest.campaign.gates)
        opinion = _judge_otherwise(run, results, arguments) if arguments.campaign or has_other_baseline else None
        parts = [summary.fault_lines, summary.integrity, summary.problems, summary.unpublished]
        parts += [summary.gates, summary.drives, summary.acceptance]
        lines = [line for part in parts for line in part(manifest)]
        if not has_folder:
            lines.append("The run has no folder here, so no junit.xml or summary.md is written.")
        elif run.is_writable:
            verdict.write(run, results, opinion)
        else:
            lines.append(f"{run.path} is read-only, so junit.xml and summary.md stay as they are.")
    has_gates = manifest.gates or manifest.campaign.gates
    state = {"running": " It is unfinished."}.get(manifest.status, "") + ("" if has_gates else " It has no gates.")
    last = f"Run {manifest.run_id}: {verdict.describe(manifest, opinion)}.{state}"
    return "\n".join([*lines, last]), STATUSES[manifest.verdict]


def _judge_otherwise(run: RunFolder, results: Results, arguments: argparse.Namespace) -> SecondOpinion:
    """Give the manifest of the `results` the outcome of the gates and the baseline that the arguments name."""
    from ..analysis import gates
    from ..report.verdict import SecondOpinion

    manifest = results.manifest
    campaign = load(arguments.campaign).campaign if arguments.campaign else manifest.campaign
    if manifest.is_slice:
        raise LabError(f"the run {manifest.run_id} is a job slice; merge it with the others, and judge that")
    own, wanted = manifest.verdict, campaign.gates
    if arguments.campaign and not wanted:
        raise LabError(f"--campaign: {arguments.campaign} has no gates")
    is_timed_otherwise = "latency" in campaign.model_fields_set and campaign.latency != manifest.campaign.latency
    averages = (one for own in results.averages.values() for one in own)
    if is_timed_otherwise and any(one.load.timing or Code.FIO_LATENCY in one.cautions for one in averages):
        raise LabError(
            f"--campaign: {arguments.campaign} has `latency: {campaign.latency}`, and the run was made with "
            f"`latency: {manifest.campaign.latency}`. Only gates are taken from it, so give it the run's value."
        )
    base = listing.find_baseline(arguments.baseline or manifest.baseline, run, wanted)
    manifest.take_judgement(gates.judge(run, results, wanted, base, history_elsewhere(arguments, manifest)))
    against = (
        arguments.campaign and f"the gates of {arguments.campaign}",
        base and ("no baseline" if base == NO_BASELINE else f"the baseline {Path(base).name}"),
    )
    return SecondOpinion(" and ".join(filter(None, against)), own)


def accept(arguments: argparse.Namespace) -> str:
    """Record that rolling baselines begin anew with a run: in its folder, and in the database that has it."""
    from ..analysis import history
    from ..report import verdict

    reason = arguments.reason and validate(Name, arguments.reason, "--reason")
    with _run_anywhere(arguments) as (run, has_folder):
        manifest = run.manifest()
        if manifest.status == "running":
            raise LabError(f"the run {manifest.run_id} is unfinished; resume it or stop it first")
        if manifest.faults:
            raise LabError(f"the run {manifest.run_id} cannot be a level, since {manifest.faults[0]}")
        if not any(test.status == "ok" for test in manifest.tests):
            raise LabError(f"no test of the run {manifest.run_id} succeeded, so it has no level to accept")
        store.check_tables(run, manifest, ["averages"])
        judge_if_due(run, arguments)
        unreadable = [one.name for one in history.runs_in(run.path.parent) if isinstance(one, history.Gap)]
        with run.editing() as manifest:
            user, now = getpass.getuser(), datetime.now(UTC)
            manifest.accepted = Acceptance(time=now, user=user, reason=reason or None, unreadable=unreadable)
        verdict.refresh(run)
        lines = [f"Rolling baselines now begin with {manifest.run_id}. Its own verdict stays {manifest.verdict}."]
        if manifest.influxdb or arguments.url or arguments.bucket:
            lines.append(_publish_acceptance(run, arguments, has_folder=has_folder))
    return "\n".join(lines)


def _publish_acceptance(run: RunFolder, arguments: argparse.Namespace, *, has_folder: bool) -> str:
    from ..influxdb.publish import publish

    try:
        with database_of(arguments, run.manifest().influxdb) as database:
            publish(run, database, [], with_manifest=True)
    except LabError as error:
        kept = "; the run's folder has the acceptance, and `ssdlab publish` sends it" if has_folder else ""
        raise LabError(f"{error}{kept}") from None
    return f"{database.title} has that too."


def compare(arguments: argparse.Namespace) -> tuple[str, int]:
    """Compare two runs, or two drives of one. The exit status is 1 if nothing could be compared."""
    from ..analysis import comparison
    from ..analysis.results import FOR_GATES, Results
    from ..report import comparison_page

    try:
        tolerance_pct = units.percent(arguments.tolerance)
    except ValueError as error:
        raise LabError(f"--tolerance: {error}") from None
    if len(arguments.runs) > 2 or not (arguments.runs[1:] or arguments.pair):
        raise LabError("give two runs, or one run and two of its drives as --pair INCUMBENT=CANDIDATE")
    with runs_of(arguments) as (runs, _):
        has_import = any(test.method == IMPORTED for run in runs for test in run.manifest().tests)
        read = [Results.read([run], FOR_GATES, keeps_fios=has_import) for run in runs]
    found = comparison.compare(read[0], read[-1], tolerance_pct, arguments.pair, every=arguments.all)
    status = 0 if found.pairs else 1
    if arguments.output or arguments.url:
        page = checked_file(arguments.output or Path(_COMPARISON), "--output")
    elif runs[-1].is_writable:
        page = runs[-1].path / _COMPARISON
    else:
        return f"{found.text()}\n\n{runs[-1].path} is read-only; for a page, give --output.", status
    atomic.write_text(page, comparison_page.render(found))
    return f"{found.text()}\n\nPage: {page}", status
