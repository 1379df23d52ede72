"""Write docs/lists.md, which lists the allowed fio options, the columns and the cautions as the code has them."""

from __future__ import annotations

import textwrap
from pathlib import Path

from ansible_collections.ssd.lab.plugins.plugin_utils.cautions import REGISTRY, Figure
from ansible_collections.ssd.lab.plugins.plugin_utils.fio.options import ALLOWED, OF_JOB_FILES
from ansible_collections.ssd.lab.plugins.plugin_utils.results.columns import COLUMNS, TABLES

TYPES = {"str": "Text", "int": "Integer", "float": "Number", "bool": "Boolean", "datetime": "Time"}
FIGURES = {
    Figure.SPEED: "speed",
    Figure.LATENCY: "latency",
    Figure.CONSISTENCY: "consistency",
    Figure.STALL: "stalls",
    Figure.WEAR: "write amplification",
    Figure.STEADINESS: "steadiness",
}


def listed(figures: Figure) -> str:
    return ", ".join(FIGURES[one] for one in figures).capitalize()


def page() -> str:
    lines = [
        "# Options, columns and cautions",
        "",
        "<!-- scripts/reference.py writes this page from the code. -->",
        "",
        "## Allowed fio options",
        "",
        "These may stand in [`fio_options`](campaigns.md#fio-options), a job template or a job file.",
        "",
        textwrap.fill(", ".join(f"`{name}`" for name in sorted(ALLOWED)), 120),
        "",
        "Only [a job file](job-files.md) may also have these.",
        "",
        textwrap.fill(", ".join(f"`{name}`" for name in sorted(OF_JOB_FILES)), 120),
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
    lines += [
        "",
        "## Cautions",
        "",
        "[Results](results.md#when-not-to-trust-a-figure) says when each is raised. A caution may make a drive",
        "look better or worse than it is, which makes a gate on such a figure [inconclusive](ci.md#inconclusive).",
        "Speed is IOPS and bandwidth. A caution that does neither only describes the test.",
        "",
        "`syncs_apart` spares the latencies of reads, trims and syncs, and `low_depth` that of one I/O at a time.",
        "",
        "| Code | Shown as | Means | May look better | May look worse |",
        "|---|---|---|---|---|",
    ]
    for code, kind in REGISTRY.items():
        meaning = kind.clause + ("; not for loads that only read" if kind.needs_writes else "")
        meaning += "; the figures are not fit to judge a drive by" if kind.disqualifies else ""
        lines.append(f"| `{code}` | {kind.words} | {meaning} | {listed(kind.flatters)} | {listed(kind.understates)} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    (Path(__file__).parents[1] / "docs/lists.md").write_text(page(), encoding="utf-8")
