"""A kind of finding, and one that was made."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ...analysis.results import caution
from ...runs.test_record import TestRecord
from ...tables.columns import Row
from ..charts import Chart
from ..sections.group import Group


@dataclass(frozen=True)
class Found:
    """What a rule has found in a group of tests.

    `evidence` is each test that it rests on, with the rows that were used.
    """

    text: str
    evidence: list[tuple[TestRecord, list[Row]]]

    def caution(self) -> str:
        return ", ".join(dict.fromkeys(tag for test, rows in self.evidence for tag in caution(test, rows)))


@dataclass(frozen=True)
class Rule:
    heading: str
    find: Callable[[Group], Iterator[Found]]
    chart: Callable[[Group], list[Chart]]
