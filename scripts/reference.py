"""Write docs/lists.md, which lists the allowed fio options and the columns as the code has them."""

from __future__ import annotations

import textwrap
from pathlib import Path

from ansible_collections.ssd.lab.plugins.plugin_utils.jobs.options import ALLOWED
from ansible_collections.ssd.lab.plugins.plugin_utils.tables.columns import COLUMNS, TABLES

TYPES = {"str": "Text", "int": "Integer", "float": "Number", "bool": "Boolean", "datetime": "Time"}


def page() -> str:
    lines = [
        "# Options and columns",
        "",
        "<!-- scripts/reference.py writes this page from the code. -->",
        "",
        "## Allowed fio options",
        "",
        "These may stand in [`fio_options`](campaigns.md#fio-options), a job template or a job file.",
        "",
        textwrap.fill(", ".join(f"`{name}`" for name in sorted(ALLOWED)), 120),
        "",
        "## Columns",
        "",
        "[Results](results.md#columns) explains them.",
        "",
        "| Column | Is | Unit | Type | Tables |",
        "|---|---|---|---|---|",
    ]
    for one in COLUMNS.values():
        tables = "all" if len(one.tables) == len(TABLES) else ", ".join(one.tables)
        lines.append(f"| `{one.name}` | {one.title} | {one.unit} | {TYPES[one.type.__name__]} | {tables} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    (Path(__file__).parents[1] / "docs/lists.md").write_text(page(), encoding="utf-8")
