"""A run as the report reads it."""

from __future__ import annotations

from dataclasses import dataclass

from ..results import tables
from ..results.columns import Row
from ..results.folder import RunFolder
from ..results.manifest import Manifest, TestRecord


@dataclass(frozen=True)
class Table:
    headings: tuple[str, ...]
    rows: list[tuple[object, ...]]
    numeric: tuple[str, ...] = ()
    caption: str = ""


@dataclass(frozen=True)
class Results:
    """Points and averages are keyed by test."""

    run: RunFolder
    manifest: Manifest
    points: dict[str, list[Row]]
    averages: dict[str, list[Row]]

    @classmethod
    def read(cls, run: RunFolder) -> Results:
        manifest = run.manifest()

        def by_test(table: str) -> dict[str, list[Row]]:
            rows: dict[str, list[Row]] = {test.id: [] for test in manifest.tests}
            for row in tables.read(run, table):
                rows.setdefault(str(row["test"]), []).append(row)
            return rows

        return cls(run, manifest, by_test("points"), by_test("averages"))

    def measured(self, test: TestRecord) -> list[Row]:
        return [row for row in self.averages[test.id] if row["status"] == "ok"]
