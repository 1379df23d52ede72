"""The headline figures of each test, for the terminal and the page."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple

from ...module_utils.schema import display
from ...module_utils.schema.health import COUNTERS
from ...module_utils.schema.integrity import INTERRUPTIONS, Interruption
from .. import cautions, terminal
from ..cautions import Code
from ..methods.integrity import INTEGRITY
from ..results.metrics import IOPS, MEAN, P99, Metric, charted
from ..results.result import Result
from ..run.manifest import STATUSES, DriveVerdict, GateResult, Manifest
from ..run.soundness import IntegrityRecord
from ..run.test_record import TestRecord
from . import neighbours, trust, words
from .neighbours import Reader
from .noise import Level
from .results import Results, Table

_MOST_FAILURES = 20
_MOST_PRINTED = 200
_FEW_DRIVES = 6
_MOST_DRIVES_OF_A_SMALL_RUN = 50
_OF_A_SPREAD = (
    *("Repeats", "IOPS", "Lowest", "Highest", "IOPS deviation"),
    *("Mean ms", "Mean deviation", "p99 ms", "p99 deviation"),
)


def by_outstanding(results: Iterable[Result]) -> list[Result]:
    return sorted(results, key=lambda one: one.load.outstanding)


def _heaviest(results: list[Result]) -> list[Result]:
    return list({one.load.read_pct: one for one in by_outstanding(results)}.values())


def _small_blocks(results: list[Result]) -> list[Result]:
    usual = (one for one in results if one.phase == "measure" and one.load.read_pct in (100, 65, 0))
    return [one for one in usual if one.load.block_size == 4096]


def _heaviest_of_each_pattern(results: list[Result]) -> list[Result]:
    """Where there are rates, the peak stands for them."""
    peaks = [one for one in results if one.load.rate is None] or results
    heaviest = {sweep_key(one): one for one in by_outstanding(peaks)}
    return [one for one in peaks if heaviest[sweep_key(one)] is one]


def sweep_key(result: Result) -> Hashable:
    """Return what is equal for results that differ only in their threads and depth.

    Several jobs have no one depth, so each of their steps stands by itself.
    """
    position, load = result.position, result.load
    cell = position.cell if position.job else result.pattern
    return position.phase, position.workload, position.job, cell, load.access, load.sizes, load.read_pct, load.rate


def _phases(prefix: str) -> Callable[[list[Result]], list[Result]]:
    return lambda results: [one for one in results if one.phase.startswith(prefix)]


# A method that is not listed shows all its results.
_HEADLINES: dict[str, Callable[[list[Result]], list[Result]]] = {
    **dict.fromkeys(("enterprise", "burst", "shared", "imported"), _heaviest),
    **dict.fromkeys(("snia-iops", "snia-latency"), _small_blocks),
    **dict.fromkeys(("snia-cbw", "snia-dirth"), _phases("histogram")),
    "matrix": _heaviest_of_each_pattern,
    "snia-hir": _phases("idle"),
}


def title(manifest: Manifest) -> str:
    return f"{manifest.campaign.name}{' (shortened)' if manifest.shortened else ''}"


def headlines(results: Results, test: TestRecord) -> list[Result]:
    return choose_main(test.method, results.measured(test))


def choose_main(method: str, results: list[Result]) -> list[Result]:
    return _HEADLINES.get(method, list)(results) or _heaviest(results)


def headlines_with_rates(results: Results, test: TestRecord) -> list[Result]:
    """Return a test's main results, each followed by the same load at the highest of the `rates` that it kept.

    If it kept none, the lowest stands for them.
    """
    main, found = headlines(results, test), []
    for peak in main:
        own = (one for one in results.measured(test) if one.load.rate and one.position == peak.position)
        rated = sorted((one for one in own if one not in main), key=lambda one: one.figure(IOPS) or 0)
        kept = [one for one in rated if Code.FELL_BEHIND not in one.cautions]
        found += [peak, *(kept[-1:] or rated[:1])]
    return found


def find_sweep(results: Results, result: Result) -> list[Result]:
    """Return the results of its test that differ from this one only in their threads and depth."""
    if result.job or result.load.rate:
        return [result]
    key = sweep_key(result)
    return [one for one in results.measured(result.test) if sweep_key(one) == key]


def find_peak(sweep: list[Result]) -> Result:
    return max(sweep, key=lambda one: one.speed or 0)


def _verdicts(test: TestRecord, found: list[Result]) -> tuple[str, str]:
    """A load of a matrix has its own."""
    judged = found[0] if found and found[0].position.cell else test
    saturated = judged.saturated if trust.has_lasting_writes(test, found) else None
    return words.yes_or_not(judged.steady, "steady"), words.yes_or_not(saturated, "saturated")


def spread_table(results: Iterable[Result]) -> Table:
    """Return the means over the repeats. A deviation is the sample's, as a share of the mean."""
    repeats: dict[Hashable, list[Result]] = {}
    for one in (one for one in results if one.test.repeats > 1):
        # A chosen step can have another load in each repeat, and is then not compared.
        repeats.setdefault((one.test.host, one.test.device, one.key), []).append(one)
    rows: list[tuple[object, ...]] = []
    for own in repeats.values():
        test, iops = own[0].test, _values(own, IOPS)
        mean, deviation = _mean_and_deviation(iops)
        rates = (mean, words.number(min(iops)), words.number(max(iops)), deviation)
        latencies = (cell for metric in (MEAN, P99) for cell in _mean_and_deviation(_values(own, metric)))
        names = (test.host, test.device, test.setup, test.case, words.name(own[0]))
        rows.append((*names, str(len(own)), *rates, *latencies))
    headings = ("Host", "Device", "Format", "Workload", "Load", *_OF_A_SPREAD)
    return Table(headings, rows, _OF_A_SPREAD, "Spread of the repeats")


def _values(results: list[Result], metric: Metric) -> list[float]:
    return [value for one in results if (value := one.figure(metric)) is not None]


def _mean_and_deviation(values: list[float]) -> tuple[str, str]:
    if not values:
        return "", ""
    level = Level.from_values(values)
    return words.number(level.mean), "" if level.variation is None else f"{level.variation:.1%}"


def table(results: Results, *, with_warnings: bool = False) -> Table:
    """Return a row for each main result. A sweep has its deepest load, and beside that its peak.

    A test begins with its readers among other jobs, and with what those do to their tails.
    """
    rows: list[tuple[object, ...]] = []
    for test in results.manifest.tests:
        names = (test.host, test.device, test.setup, test.case + test.which_repeat)
        for name, found, reader in list(_list_rows(results, test)) or [("", [], None)]:
            cells = words.figures(found[0]) if found else ("",) * len(words.NUMERIC)
            peak = find_peak(sweep) if found and len(sweep := find_sweep(results, found[0])) > 1 else None
            best = (words.number(peak.figure(IOPS)), words.depth(peak)) if peak else ("", "")
            syncs = words.number(found[0].figure(charted("sync_lat_p99_us"))) if found else ""
            row = (*names, name, *cells, *_harm(reader), syncs, *best, *_verdicts(test, found), test.outcome)
            rows.append((*row, trust.marks(test, [*found, *filter(None, [peak])])) if with_warnings else row)
    numeric = (*words.NUMERIC, "Tail alone", "Times that", "Sync p99 ms", "Peak IOPS")
    headings = ("Host", "Device", "Format", "Workload", "Load", *numeric, "Peak at", "Steady", "Saturated", "Status")
    return Table((*headings, "Warnings") if with_warnings else headings, rows, numeric).without_empty_columns()


def _list_rows(results: Results, test: TestRecord) -> Iterator[tuple[str, list[Result], Reader | None]]:
    """Yield the name of each of a test's rows, its result, and that result as a reader if it is one."""
    main = [(one, neighbours.find_readers(results, one)) for one in headlines_with_rates(results, test)]
    for result, readers in sorted(main, key=lambda pair: not pair[1]):
        yield from ((_name_with_timing(one.beside), [one.beside], one) for one in readers)
        yield _name_with_timing(result) + (", all jobs" if readers else ""), [result], None


def _harm(reader: Reader | None) -> tuple[str, str]:
    """Return a reader's tail without its neighbours, and how many times that it has beside them."""
    if not (reader and reader.alone and (harm := reader.harm(tail := neighbours.choose_tail([reader])))):
        return "", ""
    return f"{'p99' if tail is P99 else 'max'} {words.number(reader.alone.figure(tail))} ms", words.times(harm)


def _name_with_timing(result: Result) -> str:
    """A load with a rate that has fio's latency must not be taken for one with response times."""
    is_fios = {Code.FIO_LATENCY, Code.NO_RESPONSE_TIME} & set(result.cautions)
    return words.name(result) + (" (fio's latency)" if is_fios else "")


def warnings(manifest: Manifest) -> list[str]:
    """Return each warning once, with how many tests it concerns if not all."""
    counts, total = Counter(warning for test in manifest.tests for warning in test.warnings), len(manifest.tests)
    return [warning + (f" ({count} of {total} tests)" if count < total else "") for warning, count in counts.items()]


class FaultLine(NamedTuple):
    """A verdict on a drive, with the first bad block as an `example` if it has any."""

    text: str
    example: str


def faults(manifest: Manifest) -> list[FaultLine]:
    found = []
    for test in (test for test in manifest.tests if test.faults):
        wrong = test.integrity and test.integrity.wrong_data
        examples = itertools.chain(
            [min(wrong.blocks, key=lambda one: one.offset).describe()] if wrong else [], itertools.repeat("")
        )
        found += [FaultLine(str(fault), example) for fault, example in zip(test.faults, examples, strict=False)]
    return found


def fault_lines(manifest: Manifest) -> list[str]:
    return [line for one in faults(manifest) for line in (f"FAILED: {one.text}.", f"  {one.example}") if line.strip()]


def integrity(manifest: Manifest) -> list[str]:
    """Say what each test has shown that found a drive's data whole. Those with `verify` share a line."""
    sound = [(test, test.integrity) for test in manifest.tests if test.integrity and test.status == "ok"]
    found = [f"{test.title}: {describe_integrity(record)}" for test, record in sound if test.method == INTEGRITY]
    verified = len(sound) - len(found)
    earlier = (test for test in manifest.earlier_attempts if test.integrity and test.status == "failed")
    found += [f"Attempt {test.attempt}, which is not counted, of {_outcome(test)}" for test in earlier]
    return found + [f"`verify` found every block right in {display.count(verified, 'test')}."] * bool(verified)


def describe_integrity(record: IntegrityRecord) -> str:
    done = [one for one in record.cycles if one.outcome == "passed"]
    counts = Counter(one.kind for one in done)
    parts = [f"{len(record.passes)} passes", *(_count_cycles(kind, count) for kind, count in counts.items())]
    text = f"every block was right after {', '.join(parts[:-1])}{' and ' * bool(counts)}{parts[-1]}."
    if cuts := [one for one in done if one.kind == "power"]:
        at_risk, lost = sum(one.at_risk or 0 for one in cuts), sum(one.lost or 0 for one in cuts)
        text += f" Of {at_risk:,} unflushed writes, {lost:,} were lost" + (
            ", as a volatile cache may." if lost else "."
        )
    if missed := max((one.missed or 0 for one in done), default=0):
        text += f" The record may have missed the last {missed:,} writes before a cut."
    if done:
        text += f" It answered again within {display.duration(max(one.ready_s or 0 for one in done))}."
    skipped = next((one for one in record.cycles if one.outcome == "skipped"), None)
    return text + (f" It had no {INTERRUPTIONS[skipped.kind]}, since {skipped.evidence}." if skipped else "")


def _count_cycles(kind: Interruption, count: int) -> str:
    return display.count(count, "removal" if kind == "removal" else INTERRUPTIONS[kind])


def health(manifest: Manifest) -> list[str]:
    """Name each counter that has changed on a drive, over all its tests."""
    changes: dict[str, Counter[str]] = {}
    for test in manifest.tests:
        for drive, record in test.health.items():
            changes.setdefault(f"{drive} on {test.host}", Counter()).update(record.growth)
    lines = (
        (
            drive,
            [f"{COUNTERS[name].title} {change:+,.0f}" for name, change in own.items() if change and name in COUNTERS],
        )
        for drive, own in changes.items()
    )
    return _first_few([f"Health of {drive}: {'; '.join(own)}" for drive, own in lines if own], "in the report")


def problems(manifest: Manifest) -> list[str]:
    """Say what is missing from the results, and why."""
    found = [f"Stopped on {manifest.stopped:%Y-%m-%d at %H:%M UTC}."] if manifest.stopped else []
    found += [f"Missing: {reason}" for reason in manifest.missing.values()]
    found += [_outcome(test) for test in manifest.tests if test.status not in ("ok", "pending") and not test.faults]
    waiting = Counter(test.host for test in manifest.tests if test.status == "pending")
    return found + [f"Not run: {count} of the tests on {host}." for host, count in waiting.items()]


def unpublished(manifest: Manifest) -> list[str]:
    """Name the tests that the run's database lacks, which is no failure."""
    tests = manifest.unpublished()
    if not tests:
        return []
    heading = f"Not published: InfluxDB lacks {len(tests)} of {len(manifest.tests)} tests; `ssdlab publish` sends them."
    more = [f"  and {len(tests) - _MOST_FAILURES} more"] if len(tests) > _MOST_FAILURES else []
    return [heading, *(f"  {test.title}" for test in tests[:_MOST_FAILURES]), *more]


def gates(manifest: Manifest) -> list[str]:
    """Return a line for each gate's outcome. The lines under a gate are indented."""
    who = (
        f"`ssdlab merge` does that over all {manifest.slices} slices"
        if manifest.is_slice
        else "`ssdlab check` does that"
    )
    found = [f"The gates have not been judged; {who}."] if manifest.lacks_judgement else []
    for gate in manifest.gates:
        word = gate.status.upper() if gate.reasons else gate.status
        found.append(f"Gate {word}: {gate.title}{_count_results(gate)}")
        found += [f"  {line}" for lines in (gate.reasons, gate.notes) for line in _first_few(lines, "in junit.xml")]
    return found


def _count_results(gate: GateResult) -> str:
    whole, own = display.count(gate.checked, "result"), gate.counts.get(gate.status, gate.checked)
    if not gate.checked or not own:
        return ""
    return f", on {whole}" if own == gate.checked else f", on {own:,} of {whole}"


def _first_few(lines: list[str], place: str) -> list[str]:
    more = [f"and {len(lines) - _MOST_FAILURES:,} more, {place}"] if lines[_MOST_FAILURES:] else []
    return [*lines[:_MOST_FAILURES], *more]


def _count_drives(manifest: Manifest) -> int:
    return len({(test.host, test.device) for test in manifest.tests})


def is_large(manifest: Manifest) -> bool:
    """Tell whether a run has too many drives to be read in their order, so that the worst must come first."""
    return _count_drives(manifest) > _MOST_DRIVES_OF_A_SMALL_RUN


def rank_drives(manifest: Manifest) -> list[DriveVerdict]:
    """Return the verdict on each drive, the worst first. That on a run's only drive is the gates' own."""
    if _count_drives(manifest) < 2:
        return []
    return sorted(manifest.drive_verdicts, key=lambda one: STATUSES.index(one.status))


def drives(manifest: Manifest) -> list[str]:
    """Return a line for each drive's verdict, and indented under it the results that decided it.

    Among many drives, only those that did not pass have their results listed.
    """
    ranked = rank_drives(manifest)
    is_few = len(ranked) <= _FEW_DRIVES
    explained = [one for one in ranked if is_few or one.status in ("failed", "inconclusive")][:_MOST_FAILURES]
    found = [
        line
        for one in explained
        for line in (f"Drive {one.status}: {one.title}", *(f"  {reason}" for reason in one.reasons))
    ]
    for status, own in itertools.groupby(ranked[len(explained) :], key=lambda one: one.status):
        names = _first_few([one.title for one in own], "in the report")
        found.append(f"Drives {status}: {', '.join(names)}")
    return found


def acceptance(manifest: Manifest) -> list[str]:
    return [manifest.accepted.describe(manifest.run_id)] if manifest.accepted else []


def history(manifest: Manifest) -> list[str]:
    """Say what happened on the way to the results."""
    found = list(map(_describe_attempt, manifest.earlier_attempts))
    if parts := manifest.merged_from:
        found.append(f"Merged from {', '.join(one.run_id for one in parts)}.")
    if repeat := manifest.repeat_of:
        found.append(f"This repeats the run {repeat.run_id}{'' if repeat.differences else ', with no difference'}.")
        found += [f"Unlike there, {line}" for line in repeat.differences]
    return [*found, *manifest.changes, *acceptance(manifest)]


def _describe_attempt(test: TestRecord) -> str:
    if not test.kept:
        return f"Attempt {test.attempt}, which is not counted, of {_outcome(test)}"
    kept = f"{display.count(test.own_loads, 'load')} are" if test.own_loads > 1 else "load is"
    return f"Attempt {test.attempt}, whose {kept if test.own_loads else 'preparation is'} kept, of {_outcome(test)}"


def _outcome(test: TestRecord) -> str:
    return f"{test.title}: {test.outcome}" + (f": {test.reason}" if test.reason else "")


def text(results: Results) -> str:
    manifest = results.manifest
    noted = [one for test in manifest.tests for one in results.measured(test) if one.note]
    departing = sum(bool(test.departures) for test in manifest.tests)
    notes = words.explain_timing(one for test in manifest.tests for one in headlines_with_rates(results, test))
    if noted:
        kinds = ", ".join(cautions.words(code for one in noted for code in one.cautions))
        notes.append(f"The report has further cautions for {display.count(len(noted), 'result')}: {kinds}.")
    if departing:
        notes.append(f"The report lists how {display.count(departing, 'test')} departed from SNIA's specification.")
    repeats = spread_table(one for test in manifest.tests for one in headlines(results, test))
    blocks = [
        f"Run {manifest.run_id}, campaign {title(manifest)}",
        "\n".join(fault_lines(manifest)),
        _printed(table(results), manifest),
        "\n".join(_first_few(integrity(manifest), "in the report")),
        "\n".join(health(manifest)),
        repeats.rows and f"{repeats.caption}:\n{_printed(repeats, manifest)}",
        "\n".join([*warnings(manifest), *notes]),
        "\n".join(results.merger.differences),
        "\n".join(history(manifest)),
        "\n".join(problems(manifest)),
        "\n".join(gates(manifest)),
        "\n".join(drives(manifest)),
    ]
    return "\n\n".join(str(block) for block in blocks if block)


def _printed(data: Table, manifest: Manifest) -> str:
    # With one host its column says nothing, and terminals are narrow.
    first = 1 if len(manifest.hosts) == 1 else 0
    rows = (list(map(str, row[first:])) for row in data.rows[:_MOST_PRINTED])
    more = f"\nThe report has {len(data.rows) - _MOST_PRINTED:,} more rows." if len(data.rows) > _MOST_PRINTED else ""
    return terminal.table(data.headings[first:], rows, data.numeric) + more
