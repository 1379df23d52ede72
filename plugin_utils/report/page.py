"""A page with charts: one file, with nothing to fetch."""

from __future__ import annotations

import base64
import hashlib
import importlib.metadata
import os
from contextlib import suppress
from pathlib import Path

import jinja2
import vl_convert

from ...module_utils.system import atomic
from ..analysis import summary, trust
from ..analysis.results import Results
from . import facts, overview, tidy
from .charts import Curve, looks
from .contents import Contents

_ASSETS = Path(__file__).parent / "assets"
_GLOBALS = "window.vegaEmbed = vegaEmbed;"
_SCRIPTS = ("drawing.js", "values.js", "saving.js", "page.js")


def report(results: Results, contents: Contents, title: str | None) -> str:
    manifest = results.manifest
    measured = [(test, [one for one in results.with_jobs(test) if one.is_ok]) for test in manifest.tests]
    cautions = trust.explain(measured)
    return render(
        "report.html.j2",
        title or summary.title(manifest),
        contents,
        cautions,
        runs=results.runs,
        tested=overview.tested(results),
        verdict=trust.verdict(cautions, is_complete=all(run.status == "ok" for run in results.runs)),
        summary=summary.table(results, with_warnings=True),
        problems=summary.problems(manifest),
        differences=results.merger.differences,
        gates=[gate for run in results.runs for gate in run.gates],
        history=summary.history(manifest),
        conditions=[
            facts.formats(manifest),
            facts.volumes(manifest),
            facts.conditions(manifest),
            facts.health(results),
        ],
        platform=[facts.hosts(manifest), facts.devices(manifest), facts.settings(manifest)],
    )


def render(template: str, title: str, contents: Contents, cautions: list[trust.Explanation], **more: object) -> str:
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
    environment.globals.update(
        anchor_of=lambda chart: anchors[id(chart)],
        tidy=lambda table: tidy.tidy(table, letters),
        cautions={one.code: one for one in cautions},
    )
    devices = looks.key([Curve(name, look, []) for look, name in contents.devices.items()], contents.theme, "bar")
    return environment.get_template(template).render(
        title=title, contents=contents, devices=devices, scripts=_scripts(), **more
    )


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
