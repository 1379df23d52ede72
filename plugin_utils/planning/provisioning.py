"""How drives are erased and formatted ahead of a campaign: to provision them, or for Windows."""

from __future__ import annotations

from ...module_utils.schema.devices import Entry
from ...module_utils.schema.erasure import NONE
from ...module_utils.schema.errors import LabError
from ..config.formats import FormatItem
from ..methods.erasing import EraseSettings
from ..validation.models import unknown
from .loading import Loaded


def format_of(loaded: Loaded, name: str, *, first: bool = False) -> FormatItem:
    formats = {item.name: item for item in loaded.campaign.formats}
    if not name and len(formats) > 1 and not first:
        raise LabError(f"{loaded.source} has the formats {', '.join(formats)}; choose one with lab_format")
    if name and name not in formats:
        raise LabError(f"lab_format: {unknown('format', name, formats)}")
    return formats[name or next(iter(formats))]


def erase_settings(loaded: Loaded) -> dict[str, object]:
    """Return the erase settings of the first test, which is the one that the erase counts for."""
    settings = loaded.campaign.tests[0].model_dump(include=set(EraseSettings.model_fields))
    return {**settings, "erase": "auto"} if settings["erase"] == NONE else settings


def drives(entries: list[Entry], names: list[str], host: str) -> list[Entry]:
    own = {entry.name: entry for entry in entries if not entry.file and not entry.read_only}
    for name in names:
        if own and name not in own:
            raise LabError(f"host {host}: lab_prepare: {unknown('drive', name, own)}")
    return [entry for name, entry in own.items() if name in (names or own)]
