"""The headline figures of each test, for the terminal and the page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from ...module_utils.schema import display
from .. import terminal
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from ..tables.columns import Row
from ..tables.metrics import speed
from . import spread, trust, words
from .results import Results, Table

_MOST_FAILURES = 20
_MOST_PRINTED = 200
_VERDICTS = ("steady", "saturated")
_OF_A_SWEEP = ("phase", "workload", "access", "block_size", "size_mix", "read_pct", "rate", "job")


def _heaviest(rows: list[Row]) -> list[Row]:
    by_load = sorted(rows, key=words.outstanding)
    return list({row["read_pct"]: row for row in by_load}.values())


def _small_blocks(rows: list[Row]) -> list[Row]:
    usual = (row for row in rows if row["phase"] == "measure" and row["read_pct"] in (100, 65, 0))
    return [row for row in usual if row["block_size"] == 4096]


def _heaviest_of_each_pattern(rows: list[Row]) -> list[Row]:
    """Where there are rates, the peak stands for them. Of several jobs, each step counts, having no one depth."""
    peaks = [row for row in rows if row["rate"] is None] or rows
    keys = ("workload", "access", "block_size", "read_pct", "rate")
    heaviest = {
        (*(row[key] for key in keys), row["job"] and row["load"]): row for row in sorted(peaks, key=words.outstanding)
    }
    return [row for row in peaks if any(row is one for one in heaviest.values())]


def _phases(prefix: str) -> Callable[[list[Row]], list[Row]]:
    return lambda rows: [row for row in rows if str(row["phase"]).startswith(prefix)]


# A method that is not listed shows all its results.
_HEADLINES: dict[str, Callable[[list[Row]], list[Row]]] = {
    **dict.fromkeys(("enterprise", "burst", "shared", "imported"), _heaviest),
    **dict.fromkeys(("snia-iops", "snia-latency"), _small_blocks),
    **dict.fromkeys(("snia-cbw", "snia-dirth"), _phases("histogram")),
    "matrix": _heaviest_of_each_pattern,
    "snia-hir": _phases("idle"),
}


def title(manifest: Manifest) -> str:
    return f"{manifest.campaign.name}{' (shortened)' if manifest.shortened else ''}"


def headlines(results: Results, test: TestRecord) -> list[Row]:
    return main_rows(test.method, results.measured(test))


def main_rows(method: str, rows: list[Row]) -> list[Row]:
    return _HEADLINES.get(method, list)(rows) or _heaviest(rows)


def sweep_of(results: Results, test: TestRecord, row: Row) -> list[Row]:
    """Return the results of a test that differ from this one only in their threads and depth."""
    if row["job"] or row["rate"]:
        return [row]
    return [one for one in results.measured(test) if all(one[key] == row[key] for key in _OF_A_SWEEP)]


def peak_of(sweep: list[Row]) -> Row:
    return max(sweep, key=lambda row: speed(row).of(row) or 0)


def _verdicts(test: TestRecord, found: list[Row]) -> tuple[str, ...]:
    """A load of a matrix has its own."""
    own = found[0] if found and found[0]["load"] else {"steady": test.steady, "saturated": test.saturated}
    flags = {**own, "saturated": own["saturated"] if trust.is_about_saturation(test, found) else None}
    return tuple(words.yes_or_not(None if flags[word] is None else bool(flags[word]), word) for word in _VERDICTS)


def table(results: Results, *, with_warnings: bool = False) -> Table:
    """Return a row for each main result. A sweep has its deepest load, and beside that its peak."""
    rows: list[tuple[object, ...]] = []
    for test in results.manifest.tests:
        names = (test.host, test.device, test.setup, test.case + test.which_repeat)
        for found in [[row] for row in headlines(results, test)] or [[]]:
            cells = (words.result(found[0]), *words.figures(found[0])) if found else ("",) * (len(words.NUMERIC) + 1)
            peak = peak_of(sweep) if found and len(sweep := sweep_of(results, test, found[0])) > 1 else None
            best = (words.number(peak["iops"]), words.depth(peak)) if peak else ("", "")
            row = (*names, *cells, *best, *_verdicts(test, found), test.status)
            rows.append((*row, trust.marks(test, found)) if with_warnings else row)
    numeric = (*words.NUMERIC, "Peak IOPS")
    headings = ("Host", "Device", "Format", "Workload", "Load", *numeric, "Peak at", "Steady", "Saturated", "Status")
    return Table((*headings, "Warnings") if with_warnings else headings, rows, numeric).without_empty_columns()


def warnings(manifest: Manifest) -> list[str]:
    """Return each warning once, with how many tests it concerns if not all."""
    counts, total = Counter(warning for test in manifest.tests for warning in test.warnings), len(manifest.tests)
    return [warning + (f" ({count} of {total} tests)" if count < total else "") for warning, count in counts.items()]


def problems(manifest: Manifest) -> list[str]:
    """Say what is missing from the results, and why."""
    found = [f"Stopped on {manifest.stopped:%Y-%m-%d at %H:%M UTC}."] if manifest.stopped else []
    found += [f"Missing: {reason}" for reason in manifest.missing.values()]
    found += [_outcome(test) for test in manifest.tests if test.status not in ("ok", "pending")]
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
    found = []
    for gate in manifest.gates:
        count = f", on {display.count(gate.checked, 'result')}" if gate.checked else ""
        left_out = len(gate.failures) - _MOST_FAILURES
        more = [f"and {left_out} more, in junit.xml"] if left_out > 0 else []
        found.append(f"Gate {gate.status.upper() if gate.failures else gate.status}: {gate.title}{count}")
        found += [f"  {line}" for line in (*gate.failures[:_MOST_FAILURES], *more, *gate.notes[:_MOST_FAILURES])]
    return found


def verdict(manifest: Manifest) -> str:
    """Return `passed`, `failed` or `broken`. A run that is broken is that, whatever its gates say."""
    if manifest.status != "ok":
        return "broken"
    return "failed" if any(gate.failures for gate in manifest.gates) else "passed"


def history(manifest: Manifest) -> list[str]:
    """Say what happened on the way to the results."""
    found = [f"Attempt {test.attempt}, which is not counted, of {_outcome(test)}" for test in manifest.earlier_attempts]
    if repeat := manifest.repeat_of:
        found.append(f"This repeats the run {repeat.run_id}{'' if repeat.differences else ', with no difference'}.")
        found += [f"Unlike there, {line}" for line in repeat.differences]
    return [*found, *manifest.changes]


def _outcome(test: TestRecord) -> str:
    return f"{test.title}: {test.status}" + (f": {test.reason}" if test.reason else "")


def text(results: Results) -> str:
    manifest = results.manifest
    noted = sum(bool(row["notes"]) for test in manifest.tests for row in results.measured(test))
    departing = sum(bool(test.departures) for test in manifest.tests)
    notes = []
    if noted:
        notes.append(f"The report has further cautions for {display.count(noted, 'result')}.")
    if departing:
        notes.append(f"The report lists how {display.count(departing, 'test')} departed from SNIA's specification.")
    repeats = spread.table(manifest.tests, lambda test: headlines(results, test))
    blocks = [
        f"Run {manifest.run_id}, campaign {title(manifest)}",
        _printed(table(results), manifest),
        repeats.rows and f"{repeats.caption}:\n{_printed(repeats, manifest)}",
        "\n".join([*warnings(manifest), *notes]),
        "\n".join(results.merger.differences),
        "\n".join(history(manifest)),
        "\n".join(problems(manifest)),
        "\n".join(gates(manifest)),
    ]
    return "\n\n".join(str(block) for block in blocks if block)


def _printed(data: Table, manifest: Manifest) -> str:
    # With one host its column says nothing, and terminals are narrow.
    first = 1 if len(manifest.hosts) == 1 else 0
    rows = (list(map(str, row[first:])) for row in data.rows[:_MOST_PRINTED])
    more = f"\nThe report has {len(data.rows) - _MOST_PRINTED:,} more rows." if len(data.rows) > _MOST_PRINTED else ""
    return terminal.table(data.headings[first:], rows, data.numeric) + more
