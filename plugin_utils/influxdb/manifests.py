"""A run's manifest in the database, packed and cut into fields of a size that every server takes."""

from __future__ import annotations

import base64
import binascii
import zlib

from ...module_utils.schema.errors import LabError
from ..runs import folder
from ..runs.manifest import Manifest
from ..tables.columns import Row

MEASUREMENT = "ssdlab_manifest"

_PART = 4000
# What publishing itself changes, and what is true only of the folder.
_LEFT_OUT = {
    **dict.fromkeys(("influxdb", "published_as", "format_1_table_bytes", "playbooks"), True),
    **{key: {"__all__": {"published", "rows"}} for key in ("tests", "earlier_attempts")},
}


def rows(manifest: Manifest) -> list[Row]:
    """Return the manifest as rows.

    A later manifest overwrites these, and `parts` tells its own from any that are left over.
    """
    text = base64.b64encode(zlib.compress(manifest.model_dump_json(exclude=_LEFT_OUT).encode())).decode()  # type: ignore[arg-type]
    parts = [text[start : start + _PART] for start in range(0, len(text), _PART)]
    whole: Row = {"run": manifest.run_id, "time": manifest.created, "parts": len(parts)}
    return [{**whole, "part": number, "text": part} for number, part in enumerate(parts)]


def parse(stored: list[Row], source: str) -> Manifest:
    """Put a manifest together from its rows. Of runs that share an id, it is the newest."""
    newest = max(str(row["time"]) for row in stored)
    parts = {int(str(row["part"])): row for row in stored if str(row["time"]) == newest}
    try:
        text = "".join(str(parts[number]["text"]) for number in range(int(str(parts[0]["parts"]))))
        return folder.parse(zlib.decompress(base64.b64decode(text)), source)
    except (KeyError, binascii.Error, zlib.error):
        raise LabError(f"{source}: its manifest is incomplete; publish the run again") from None
