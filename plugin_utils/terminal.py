"""Tables as plain text."""

from __future__ import annotations

import io
from collections.abc import Collection, Iterable, Sequence

from rich import box
from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text


def grid(
    headings: Sequence[str], rows: Iterable[Sequence[str]], numeric: Collection[str], wrapped: Collection[str] = ()
) -> Table:
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        justify: JustifyMethod = "right" if heading in numeric else "left"
        made.add_column(heading, justify=justify, no_wrap=heading not in wrapped, overflow="fold")
    for row in rows:
        # As Text, a name such as "[red]" is not taken for markup.
        made.add_row(*map(Text, row))
    return made


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], numeric: Collection[str] = ()) -> str:
    page = io.StringIO()
    Console(file=page, width=1000, color_system=None, force_terminal=False).print(grid(headings, rows, numeric))
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())
