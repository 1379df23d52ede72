"""A run's manifest in the database, packed and cut into fields of a size that every server takes."""

from __future__ import annotations

import base64
import binascii
import hashlib
import zlib

from ...module_utils.schema.errors import LabError
from ..runs import folder
from ..runs.manifest import Manifest
from ..tables.columns import Row

MEASUREMENT = "ssdlab_manifest"

_PART = 4000
# What publishing itself changes, and what is true only of the folder.
_LEFT_OUT = {
    **dict.fromkeys(("influxdb", "published_as", "table_bytes", "tests_are_copies", "playbooks"), True),
    **{key: {"__all__": {"published", "rows"}} for key in ("tests", "earlier_attempts")},
}


def _packed(manifest: Manifest) -> bytes:
    return manifest.model_dump_json(exclude=_LEFT_OUT).encode()  # type: ignore[arg-type]


def rows(manifest: Manifest) -> list[Row]:
    """Return the manifest as rows.

    No row is ever replaced. Each state of the run is an `edition`, whose name sorts by how far the run has come.
    """
    packed = _packed(manifest)
    progress = (manifest.playbook, sum(test.is_final for test in manifest.attempts), len(manifest.gates))
    edition = "-".join([*(f"{count:06}" for count in progress), hashlib.sha256(packed).hexdigest()[:8]])
    text = base64.b64encode(zlib.compress(packed)).decode()
    parts = [text[start : start + _PART] for start in range(0, len(text), _PART)]
    whole: Row = {"run": manifest.run_id, "edition": edition, "time": manifest.created, "parts": len(parts)}
    return [{**whole, "part": number, "text": part} for number, part in enumerate(parts)]


def are_alike(one: Manifest, other: Manifest) -> bool:
    return _packed(one) == _packed(other)


def parse(stored: list[Row], source: str) -> Manifest:
    """Put the last edition of a manifest together from its rows. Of runs that share an id, it is the newest."""

    def edition(row: Row) -> tuple[str, str]:
        return str(row["time"]), str(row.get("edition") or "")

    newest = max(map(edition, stored))
    parts = {int(str(row["part"])): row for row in stored if edition(row) == newest}
    try:
        text = "".join(str(parts[number]["text"]) for number in range(int(str(parts[0]["parts"]))))
        return folder.parse(zlib.decompress(base64.b64decode(text)), source)
    except (KeyError, binascii.Error, zlib.error):
        raise LabError(f"{source}: its manifest is incomplete; publish the run again") from None
