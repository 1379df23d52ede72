"""A result: the figures of one load, on one drive, under known conditions."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from ...module_utils.schema.labels import Cell
from ..cautions import Code, Note
from ..fio.workloads import TOTAL
from ..methods.base import IMPORTED
from ..methods.matrix import MATRIX
from ..run import migrations
from ..run.manifest import Manifest
from ..run.test_record import TestRecord
from .columns import ERROR, TABLES
from .conditions import Conditions, Drive, conditions_by_test, define_own_workloads
from .load import LABELS, Load, Position, selectors
from .metrics import Metric

# What a test measures, and how many items of the campaign's `tests` measure the same before its own.
Case = tuple[str, int]

_NUMBERS = {name for table in TABLES.values() for name, kind in table.items() if kind in (int, float)}
# A result takes these columns from its test's record, or has no use for them.
UNREAD = ("run", "host", "os", "device", "serial", "firmware", "model", "format", "driver", "method", "origin", "time")

# Many results have equal parts. Sharing those saves memory, and makes them quick to compare.
_share_position = lru_cache(maxsize=4096)(Position)


@lru_cache(maxsize=4096)
def _read_load(labels: tuple[object, ...], *, may_lack_options: bool) -> Load:
    """Return the load that has these values of the `LABELS`."""
    load = Load.from_labels(dict(zip(LABELS, labels, strict=True)))
    return replace(load, options=None) if may_lack_options and not load.options else load


@lru_cache(maxsize=4096)
def _with_workload(conditions: Conditions, workload: str) -> Conditions:
    return replace(conditions, workload=workload)


@dataclass(frozen=True, eq=False)
class Result:
    """A row of points.csv or of averages.csv.

    `figures` have what was measured, by column. An average is over a `window` of rounds, and a point is of one `round`.
    """

    test: TestRecord
    case: Case
    drive: Drive
    conditions: Conditions
    position: Position
    load: Load
    figures: Mapping[str, float]
    status: str
    note: Note | None
    step: int
    round: int | None
    window: tuple[int | None, int | None]
    in_result: bool
    steady: bool | None
    saturated: bool | None
    generator: str | None
    transport: str | None

    def figure(self, metric: Metric) -> float | None:
        """Return a figure in the unit that readers see, or None if it was not measured."""
        return None if (value := self.figures.get(metric.column)) is None else value / metric.divisor

    def error(self, metric: Metric) -> float | None:
        """Return the share by which a figure may be off, or None if that is not known."""
        return self.figures[ERROR] / 100 if ERROR in self.figures and self.follows_iops(metric) else None

    def follows_iops(self, metric: Metric) -> bool:
        """Tell whether a figure is off by the same share as the IOPS. Several jobs can each vary in their own way.

        Where the depth is always full, the mean latency is that depth divided by the IOPS.
        """
        if self.job == TOTAL:
            return metric.column == "iops"
        if metric.column == "lat_mean_us":
            return not self.load.is_held_to_a_rate
        return metric.column.endswith(("iops", "bytes_per_s")) and metric.column != "offered_iops"

    @property
    def speed(self) -> float | None:
        return self.figure(self.load.speed)

    @property
    def is_ok(self) -> bool:
        return self.status == "ok"

    @property
    def phase(self) -> str:
        return self.position.phase

    @property
    def job(self) -> str | None:
        return self.position.job

    @property
    def pattern(self) -> Cell | None:
        """Return what is equal for the results of a matrix that differ only in their own threads, depth and rate."""
        cell = self.position.cell
        return replace(cell, sweep=None) if cell and cell.sweep == self.load.depth else cell

    @property
    def cautions(self) -> list[str]:
        """Return the codes of its own cautions. Its test has further ones."""
        return self.note.codes if self.note else []

    @property
    def key(self) -> Hashable:
        """Return what is equal for the results that a campaign asks for in the same place, on any drive.

        Whether two such results can be compared is another matter.
        """
        return self.case, self.setup, self.key_in_test

    @property
    def key_in_test(self) -> Hashable:
        """Return what tells it from the other results of its test."""
        load = self.load
        return self.position, load.sizes, load.read_pct, load.depth, load.rate

    @property
    def setup(self) -> tuple[str | None, ...]:
        return self.test.format, self.test.driver, self.test.origin, self.test.filesystem

    @property
    def selectors(self) -> dict[str, object]:
        return {**selectors_of_test(self.test), **selectors(self.position, self.load)}


def selectors_of_test(test: TestRecord) -> dict[str, object]:
    """Return the values by which a gate can select a test, under the gate's own keys."""
    return {key: getattr(test, key) for key in ("host", "device", "format", "driver", "origin")}


def read_position(test: TestRecord, row: Mapping[str, Any]) -> Position:
    cell = _read_cell(test, row) if test.method == MATRIX else None
    return _share_position(test.method, row["workload"], row["phase"], row["job"], cell)


def _read_cell(test: TestRecord, row: Mapping[str, Any]) -> Cell | None:
    if test.cells is None:
        return migrations.read_cell(row)
    implied = Cell.implied_by(row["phase"], row["workload"], row["threads"], row["queue_depth"])
    return test.cells.get(row["step"], implied)


class ResultReader:
    """Turn the rows of one run into results. `drives` are by host and name, and `conditions` and `cases` by test."""

    def __init__(self, manifest: Manifest) -> None:
        self.drives = {(one.host, one.name): Drive.from_record(one) for one in manifest.devices}
        self.conditions = conditions_by_test(manifest)
        self.own_workloads = define_own_workloads(manifest)
        self._may_lack_options = migrations.may_lack_options(manifest.first_format)
        self.cases = _number_cases(manifest)

    def read(self, test: TestRecord, rows: Iterable[Mapping[str, Any]]) -> list[Result]:
        """Return the results of a test's rows. A row needs its labels, and may lack any other column."""
        results = [self._result(test, row) for row in rows]
        jobs: dict[Hashable, list[Load]] = defaultdict(list)
        for one in results:
            if one.position.is_one_of_several_jobs:
                jobs[one.generator, one.step].append(one.load)
        return [
            replace(one, load=replace(one.load, jobs=tuple(sorted(jobs[one.generator, one.step], key=repr))))
            if one.job == TOTAL
            else one
            for one in results
        ]

    def _conditions_of(self, test: TestRecord, workload: str) -> Conditions:
        if test.method == MATRIX and workload in self.own_workloads:
            return _with_workload(self.conditions[test.id], self.own_workloads[workload])
        return self.conditions[test.id]

    def _result(self, test: TestRecord, row: Mapping[str, Any]) -> Result:
        notes = row.get("notes")
        # fio lists no options in the outputs that it rounds.
        may_lack_options = Code.ROUNDED in test.cautions if test.method == IMPORTED else self._may_lack_options
        return Result(
            test=test,
            case=self.cases[test.id],
            drive=self.drives[test.host, test.device],
            conditions=self._conditions_of(test, row["workload"]),
            position=read_position(test, row),
            load=_read_load(tuple(map(row.get, LABELS)), may_lack_options=may_lack_options),
            figures={name: value for name, value in row.items() if value is not None and name in _NUMBERS},
            status=row["status"],
            note=Note(notes, (row["cautions"] or "").split()) if notes else None,
            step=row["step"],
            round=row.get("round"),
            window=(row.get("window_start"), row.get("window_end")),
            in_result=bool(row.get("in_result")),
            steady=row.get("steady"),
            saturated=row.get("saturated"),
            generator=row.get("generator"),
            transport=row.get("transport"),
        )


def _number_cases(manifest: Manifest) -> dict[str, Case]:
    """Tell apart the campaign's items that have one case. Those that differ only in their file system share it."""
    filesystems = {test.item: test.filesystem for test in sorted(manifest.tests, key=lambda one: bool(one.filesystem))}
    firsts, seen = dict[Hashable, int](), Counter[Hashable]()
    first_of = {}
    for item in sorted(filesystems):
        rest = manifest.campaign.tests[item].model_dump_json(exclude={"filesystem"})
        seen[rest, filesystems[item]] += 1
        first_of[item] = firsts.setdefault((rest, seen[rest, filesystems[item]]), item)
    items: dict[str, set[int]] = defaultdict(set)
    for test in manifest.tests:
        items[test.case].add(first_of[test.item])
    return {test.id: (test.case, sorted(items[test.case]).index(first_of[test.item])) for test in manifest.tests}
