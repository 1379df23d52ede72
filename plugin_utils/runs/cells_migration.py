"""What formats 1 and 2 did not store about a load."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ..jobs.steps import Cell
from .test_record import TestRecord


def read_cell(row: Mapping[str, Any]) -> Cell | None:
    """Return the cell of a matrix's step, which format 2 had only within the words of the column `load`."""
    if not row["load"]:
        return None
    words = row["load"].removeprefix(row["workload"]).removesuffix(f", at {row['rate']}")
    sweep = r"(?:, (\d+)T/(\d+)Q)?"
    found = re.fullmatch(rf"(){sweep}, (.*) alone" if row["phase"] == "alone" else rf"(.*?){sweep}()", words)
    rest, threads, depth, job = found.groups() if found else (words, None, None, None)
    return Cell(f"{row['workload']}{rest}", (int(threads), int(depth)) if threads and depth else None, job or None)


def may_lack_options(test: TestRecord) -> bool:
    """Tell whether the test may have run under format 1, whose rows do not have the options that change a load."""
    return test.cells is None
