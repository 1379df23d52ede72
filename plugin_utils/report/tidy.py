"""Fitting a table to a page."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..analysis.results import Table
from ..analysis.trust import Marks

_NAMES = (
    "Host",
    "Device",
    "Drive",
    "Model",
    "Volume",
    "Format",
    "Workload",
    "Series",
    "Result",
    "Figure",
    "Variable",
    "Load",
)
# On a page, the letter of a caution stands for these.
_SAID_BY_MARKS = ("not steady", "not saturated")


@dataclass(frozen=True)
class Tidy:
    """`names` counts the first columns, which name a row. `shared` has the cells that all rows had in common."""

    table: Table
    names: int
    shared: dict[str, object]


def tidy(table: Table, letters: Mapping[str, str]) -> Tidy:
    """Drop the columns that are empty or all alike, and the marks of cautions that apply to everything."""

    def shown(cell: object) -> object:
        if isinstance(cell, Marks):
            return Marks(tuple(code for code in cell.codes if letters.get(code)))
        return "no" if cell in _SAID_BY_MARKS else cell

    table = replace(table, rows=[tuple(map(shown, row)) for row in table.rows]).without_empty_columns()
    columns = list(zip(*table.rows, strict=True))
    # A verdict is empty where it does not apply, which tells no row from another.
    for place, heading in enumerate(table.headings):
        if heading in ("Steady", "Saturated") and set(columns[place]) <= {"yes", ""}:
            columns[place] = tuple("yes" for _ in columns[place])
    alike = [
        place
        for place, cells in enumerate(columns)
        if len(cells) > 1 and len(set(cells)) == 1 and table.headings[place] not in (*table.numeric, "Warnings")
    ]
    if len(alike) == len(columns):
        alike = []
    kept = table.with_columns([place for place in range(len(columns)) if place not in alike])
    names = next((place for place, heading in enumerate(kept.headings) if heading not in _NAMES), len(kept.headings))
    return Tidy(kept, max(1, names), {table.headings[place]: columns[place][0] for place in alike})
