"""What a host does in one turn: a test, or those that run together."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from ..campaigns.model import Campaign
from ..inputs.erasing import EraseSettings
from ..results.manifest import Manifest
from ..results.records import TestRecord
from .expanding import format_for


def of(manifest: Manifest, tests: Iterable[TestRecord]) -> list[list[TestRecord]]:
    """Those that are under way come first."""
    units: dict[object, list[TestRecord]] = {}
    for test in tests:
        units.setdefault(manifest.turn_of(test), []).append(test)
    return sorted(units.values(), key=lambda unit: not any(test.left_on for test in unit))


def describe(manifest: Manifest, campaign: Campaign, unit: list[TestRecord]) -> dict[str, Any]:
    """For the playbook. Each of the `parts` is a device to prepare for one of the `tests`."""
    first = unit[0]
    method, wanted = campaign.tests[first.item], next(item for item in campaign.formats if item.name == first.format)
    devices = ((test, manifest.device_of(test, member.name)) for test in unit for member in test.prepared)
    return {
        "tests": [test.id for test in unit],
        "driver": next((item.model_dump() for item in campaign.drivers if item.name == first.driver), {}),
        "erase": method.model_dump(include=set(EraseSettings.model_fields)),
        "volume": first.volume is not None,
        "parts": [
            {
                "test": test.id,
                "device": asdict(one.entry),
                "format": format_for(wanted, method, one.survey).model_dump(),
                "layout": asdict(test.layout),
            }
            for test, one in devices
        ],
    }
