"""Tables as plain text."""

from __future__ import annotations

import io
from collections.abc import Collection, Iterable, Sequence

from rich import box
from rich.cells import cell_len, set_cell_size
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


def plain_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return a table of words in the look of `table`, which takes a second for a thousand rows."""
    widths = [max(map(cell_len, column)) for column in zip(headings, *rows, strict=True)]
    head, *body = (" ".join(map(set_cell_size, row, [width + 1 for width in widths])) for row in (headings, *rows))
    return "\n".join(line.rstrip() for line in (head, "─" * (len(head) - 1), *body))
