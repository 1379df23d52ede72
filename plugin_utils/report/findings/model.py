"""A finding, and what rules share."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ...analysis.results import Results
from ...analysis.trust import Marks
from ...run.test_record import TestRecord
from ..charts import Chart


@dataclass(frozen=True)
class Finding:
    """A statement that the data supports, with the chart that has its figures. The one of most `weight` comes first."""

    kind: str
    text: str
    weight: float
    chart: Chart
    marks: Marks


def weight(importance: float, one: float, other: float) -> float:
    """Weigh a finding by its kind, and by the ratio of the two figures that it compares, up to fourfold."""
    ratio = max(one, other) / min(one, other) if min(one, other) > 0 else math.inf
    return importance * (1 + min(2, math.log2(ratio)))


def quoted(name: str) -> str:
    """Set off the name of a series, which has commas of its own."""
    return f"“{name}”"


def is_a_drive(results: Results, test: TestRecord) -> bool:
    """Tell whether the I/O reached a whole device, which alone can show how its flash is managed."""
    return test.engine != "null" and results.manifest.device_of(test).found.kind != "file"
