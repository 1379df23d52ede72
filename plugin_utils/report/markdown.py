"""summary.md, for a pipeline's page or a merge request."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..analysis import summary
from ..analysis.results import Results, Table

_MARKUP = re.compile(r"([\\`*_\[\]<>|&~$@#!])")


def render(results: Results) -> str:
    manifest = results.manifest
    blocks = (
        f"## {_text(summary.title(manifest))}: {summary.verdict(manifest)}",
        f"Run {_text(manifest.run_id)}",
        _list(summary.problems(manifest)),
        _list(summary.gates(manifest)),
        _list(summary.unpublished(manifest)),
        _table(summary.table(results, with_warnings=True)),
        _list(summary.warnings(manifest)),
    )
    return "\n\n".join(filter(None, blocks)) + "\n"


def _text(value: object) -> str:
    return _MARKUP.sub(r"\\\1", " ".join(str(value).split()))


def _list(lines: Iterable[str]) -> str:
    return "\n".join(f"  - {_text(line)}" if line.startswith(" ") else f"- {_text(line)}" for line in lines)


def _table(table: Table) -> str:
    rule = ("---:" if heading in table.numeric else "---" for heading in table.headings)
    return "\n".join(
        f"| {' | '.join(cells)} |" for cells in (table.headings, rule, *(map(_text, row) for row in table.rows))
    )
