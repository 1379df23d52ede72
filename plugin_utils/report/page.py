"""A page with charts: one file, with nothing to fetch."""

from __future__ import annotations

import base64
import hashlib
import importlib.metadata
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import jinja2
import vl_convert
from markupsafe import Markup

from ...module_utils.system import atomic
from ..analysis import trust
from ..analysis.results import Table
from ..analysis.trust import Marks
from .charts import Curve, frame, model
from .contents import Contents, Section
from .excerpts import Excerpts
from .sections.group import Charts, Listing

_ASSETS = Path(__file__).parent / "assets"
_GLOBALS = "window.vegaEmbed = vegaEmbed;"
_SCRIPTS = ("drawing.js", "layout.js", "zoom.js", "values.js", "saving.js", "tables.js", "printing.js", "page.js")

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
    "Pass",
    "Cycle",
    "Counter",
)
# A word that is too long for a column of a table, such as a path, and the pieces that it may be broken into.
_LONG_WORD, _PIECE = re.compile(r"(\S{25,})"), re.compile(r".{1,24}$|.{1,23}[/_.,:=]|.{24}")
_MOST_GATHERED = 4
# On a page, the letter of a caution stands for these.
_SAID_BY_MARKS = ("not steady", "not saturated")


def render(
    template: str,
    title: str,
    contents: Contents,
    cautions: list[trust.Explanation],
    excerpts: Excerpts | None = None,
    **more: object,
) -> str:
    """Fill in a template that extends page.html.j2."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    anchors, letters = contents.anchors(), {one.code: one.letter for one in cautions}
    environment.filters.update(prose=prose, breakable=breakable)
    environment.globals.update(
        parts_of=parts_of,
        anchor_of=lambda chart: anchors[id(chart)],
        excerpts=excerpts or Excerpts(contents),
        fit_table=lambda table: fit_table(table, letters),
        cautions={one.code: one for one in cautions},
    )
    devices = model.look_key([Curve(name, look, []) for look, name in contents.devices.items()], contents.theme, "bar")
    return environment.get_template(template).render(
        title=title, contents=contents, devices=devices, scripts=_scripts(), **more
    )


def prose(text: object) -> Markup:
    """Escape a message, and set what it has in backticks as code."""
    pieces = enumerate(frame.CODE.split(str(text)))
    return Markup().join(Markup("<code>{}</code>").format(one) if at % 2 else one for at, one in pieces)


def breakable(text: object) -> Markup:
    """Escape a cell of a table, and let its very long words break."""
    pieces = enumerate(_LONG_WORD.split(str(text)))
    return Markup().join(Markup("<wbr>").join(_PIECE.findall(one)) if at % 2 else one for at, one in pieces)


def parts_of(section: Section) -> dict[int, str]:
    """Return the captions of those blocks of a section that have one and show something, by their numbers."""
    return {
        number: block.caption
        for number, block in enumerate(section.blocks, 1)
        if not isinstance(block, str)
        and block.caption
        and (block.charts if isinstance(block, Charts) else block.items if isinstance(block, Listing) else block.rows)
    }


def _scripts() -> dict[str, str]:
    """Return the page's scripts by their digests. The page's policy lets no other script run."""
    texts = (_vega(), "".join((_ASSETS / name).read_text(encoding="utf-8") for name in _SCRIPTS))
    safe = (text.replace("</script", "<\\/script").replace("<!--", "\\x3C!--") for text in texts)
    return {base64.b64encode(hashlib.sha256(text.encode()).digest()).decode(): text for text in safe}


def _vega() -> str:
    """Bundling takes two seconds, so the result is kept where that is possible."""
    name = f"vega-{importlib.metadata.version('vl-convert-python')}.js"
    kept = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "ssdlab", name)
    with suppress(OSError):
        return kept.read_text(encoding="utf-8")
    bundle = vl_convert.javascript_bundle(_GLOBALS)
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        atomic.write_text(kept, bundle)
    return bundle


@dataclass(frozen=True)
class FittedTable:
    """`names` counts the first columns, which name a row. `shared` has the cells that all rows had in common."""

    table: Table
    names: int
    shared: dict[str, object]


def _gathered(cells: tuple[object, ...]) -> str:
    names = list(dict.fromkeys(map(str, cells)))
    return f"all {len(names):,}" if names[_MOST_GATHERED:] else ", ".join(names)


def fit_table(table: Table, letters: Mapping[str, str]) -> FittedTable:
    """Drop the columns that are empty or all alike, and the marks of cautions that apply to everything."""

    def shown(cell: object) -> object:
        if isinstance(cell, Marks):
            return Marks(tuple(code for code in cell.codes if letters.get(code)))
        return "no" if cell in _SAID_BY_MARKS else cell

    table = replace(table, rows=[tuple(map(shown, row)) for row in table.rows]).without_empty_columns()
    columns = list(zip(*table.rows, strict=True))
    # A verdict is empty where it does not apply, which tells no row from another.
    for place, heading in enumerate(table.headings):
        if heading in ("Steady", "Saturated") and set(columns[place]) == {"yes", ""}:
            columns[place] = tuple("yes, where judged" for _ in columns[place])
    alike = [
        place
        for place, cells in enumerate(columns)
        if len(cells) > 1 and len(set(cells)) == 1 and table.headings[place] not in (*table.numeric, "Warnings")
    ]
    if len(alike) == len(columns):
        alike = []
    kept = table.with_columns([place for place in range(len(columns)) if place not in alike])
    if kept.rows[1:] and set(kept.headings) <= set(_NAMES) and not set(table.headings) <= set(_NAMES):
        # Only names would be left, so one row stands for all.
        row = tuple(cells[0] if place in alike else _gathered(cells) for place, cells in enumerate(columns))
        kept, alike = replace(table, rows=[row]), []
    names = next((place for place, heading in enumerate(kept.headings) if heading not in _NAMES), len(kept.headings))
    return FittedTable(kept, max(1, names), {table.headings[place]: columns[place][0] for place in alike})
