"""Tables as plain text."""

from __future__ import annotations

import io
from collections.abc import Collection, Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], numeric: Collection[str] = ()) -> str:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        grid.add_column(heading, justify="right" if heading in numeric else "left", no_wrap=True)
    for row in rows:
        # As Text, a name such as "[red]" is not taken for markup.
        grid.add_row(*map(Text, row))
    page = io.StringIO()
    Console(file=page, width=1000, color_system=None, force_terminal=False).print(grid)
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())
