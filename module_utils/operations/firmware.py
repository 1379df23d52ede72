"""Updating the firmware of drives of one model."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..preparation.firmware import Image, update_all
from .call import Call, Result, changed, recorded


@dataclass(frozen=True)
class Options:
    image: Image


@recorded
def run(call: Call) -> Result:
    image = call.read(Options).image
    if call.dry_run:
        image = replace(image, path=None)
    return changed(update_all(call.entries, call.caller, image, call.tell))
