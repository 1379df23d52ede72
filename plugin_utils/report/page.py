"""report.html: one file, with nothing to fetch."""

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
from ..analysis import summary
from ..analysis.results import Results
from . import facts
from .charts import Curve, looks
from .contents import Contents

_ASSETS = Path(__file__).parent / "assets"
_GLOBALS = "window.vegaEmbed = vegaEmbed;"


def render(results: Results, contents: Contents) -> str:
    manifest = results.manifest
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template("page.html.j2").render(
        title=summary.title(manifest),
        runs=results.runs,
        summary=summary.table(results, with_warnings=True),
        problems=summary.problems(manifest),
        warnings=summary.warnings(manifest),
        differences=results.merger.differences,
        gates=summary.gates(manifest),
        has_failed=any(gate.failures for gate in manifest.gates),
        history=summary.history(manifest),
        contents=contents,
        devices={one.look: (one.subject, looks.colour(Curve("", one.look, []))) for one in contents.series},
        conditions=[
            facts.formats(manifest),
            facts.volumes(manifest),
            facts.conditions(manifest),
            facts.health(results),
        ],
        platform=[facts.hosts(manifest), facts.devices(manifest), facts.settings(manifest)],
        scripts=_scripts(),
    )


def _scripts() -> dict[str, str]:
    """Return the page's scripts by their digests. The page's policy lets no other script run."""
    texts = (_vega(), (_ASSETS / "page.js").read_text(encoding="utf-8"))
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
