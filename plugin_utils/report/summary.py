"""The headline figures of each test, for the terminal and the page."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from .. import terminal
from ..results import tables
from ..results.columns import Row, Value
from ..results.folder import RunFolder
from ..results.manifest import Manifest, TestRecord

NUMERIC = ("IOPS", "MB/s", "Mean ms", "p99 ms", "Max ms")
HEADINGS = ("Host", "Device", "Format", "Workload", "Load", *NUMERIC, "Steady", "Status")


@dataclass(frozen=True)
class Results:
    """A run with its points, keyed by test."""

    run: RunFolder
    manifest: Manifest
    points: dict[str, list[Row]]

    @classmethod
    def read(cls, run: RunFolder) -> Results:
        manifest = run.manifest()
        points: dict[str, list[Row]] = {test.id: [] for test in manifest.tests}
        for row in tables.read(run, "points"):
            points.setdefault(str(row["test"]), []).append(row)
        return cls(run, manifest, points)

    def measured(self, test: TestRecord) -> list[Row]:
        return [row for row in self.points[test.id] if row["phase"] == "measure" and row["status"] == "ok"]


def title(manifest: Manifest) -> str:
    return f"{manifest.campaign['name']}{' (shortened)' if manifest.shortened else ''}"


def load_label(row: Row) -> str:
    direction = {0: " write", 100: " read"}.get(int(str(row["read_pct"])), "")
    return f"{row['threads']}T/{row['queue_depth']}Q{direction}"


def number(value: Value, divisor: float = 1) -> str:
    """Three significant digits or more, and nothing for what was not measured."""
    if not isinstance(value, int | float):
        return ""
    scaled = value / divisor
    return f"{scaled:,.0f}" if scaled >= 99.95 or scaled == 0 else f"{scaled:#.3g}"


def figures(row: Row) -> tuple[str, ...]:
    latencies = (number(row[column], 1000) for column in ("lat_mean_us", "lat_p99_us", "lat_max_us"))
    return (number(row["iops"]), number(row["bytes_per_s"], 1e6), *latencies)


def rows(results: Results) -> Iterator[tuple[str, ...]]:
    """For each test, its heaviest measured load at each read share."""
    for test in results.manifest.tests:
        by_load = sorted(
            results.measured(test), key=lambda row: int(str(row["threads"])) * int(str(row["queue_depth"]))
        )
        heaviest = {row["read_pct"]: (load_label(row), *figures(row)) for row in by_load}
        steady = {True: "yes", False: "not steady", None: ""}[test.steady]
        for cells in heaviest.values() or [("",) * (len(NUMERIC) + 1)]:
            yield (test.host, test.device, test.setup, test.workload, *cells, steady, test.status)


def warnings(manifest: Manifest) -> list[str]:
    """Each warning once, with how many tests it concerns if not all."""
    found = []
    for warning in dict.fromkeys(warning for test in manifest.tests for warning in test.warnings):
        count = sum(warning in test.warnings for test in manifest.tests)
        found.append(warning + (f" ({count} of {len(manifest.tests)} tests)" if count < len(manifest.tests) else ""))
    return found


def problems(manifest: Manifest) -> list[str]:
    return [
        f"{test.title}: {test.status}" + (f": {test.reason}" if test.reason else "")
        for test in manifest.tests
        if test.status != "ok"
    ]


def text(results: Results) -> str:
    manifest = results.manifest
    noted = sum(bool(row["notes"]) for test in manifest.tests for row in results.measured(test))
    notes = [f"{noted} measured steps carry a note on how far they can be trusted; see the report."] if noted else []
    # With one host its column says nothing, and terminals are narrow.
    first = 1 if len(manifest.hosts) == 1 else 0
    blocks = [
        f"Run {manifest.run_id}, campaign {title(manifest)}",
        terminal.table(HEADINGS[first:], (row[first:] for row in rows(results)), NUMERIC),
        "\n".join([*warnings(manifest), *notes]),
        "\n".join(problems(manifest)),
    ]
    return "\n\n".join(filter(None, blocks))
