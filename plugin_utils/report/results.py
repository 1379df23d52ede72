"""A run as the report reads it."""

from __future__ import annotations

from dataclasses import dataclass

from ..inputs.sharing import TOTAL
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
    """Rows are keyed by test, and are of its last attempt. Only `generators` has single generators' averages."""

    run: RunFolder
    manifest: Manifest
    points: dict[str, list[Row]]
    averages: dict[str, list[Row]]
    generators: dict[str, list[Row]]

    @classmethod
    def read(cls, run: RunFolder) -> Results:
        manifest = run.manifest()

        current = {(test.id, test.attempt) for test in manifest.tests}

        def by_test(table: str, *, is_whole: bool = True) -> dict[str, list[Row]]:
            rows: dict[str, list[Row]] = {test.id: [] for test in manifest.tests}
            for row in tables.read(run, table):
                if (row["test"], row["attempt"]) in current and (row["generator"] in (None, TOTAL)) == is_whole:
                    rows[str(row["test"])].append(row)
            return rows

        return cls(run, manifest, by_test("points"), by_test("averages"), by_test("averages", is_whole=False))

    def measured(self, test: TestRecord) -> list[Row]:
        return [row for row in self.averages[test.id] if row["status"] == "ok"]
