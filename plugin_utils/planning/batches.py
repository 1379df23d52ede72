"""The batches in which a host runs its tests. A batch is one test, or those that run together."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from typing import NamedTuple, TypedDict

from ...module_utils.schema.devices import Entry
from ...module_utils.schema.erasure import NONE, Request
from ...module_utils.schema.layout import Format
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from . import recipes, reuse
from .expanding import format_for


class Description(TypedDict):
    """What the playbook needs to know of a batch. Only with a `driver` does it need the `devices`."""

    tests: list[str]
    driver: dict[str, object]
    devices: list[dict[str, object]]
    volume: bool


class PlannedDevice(NamedTuple):
    """A device of a test, with the erase and the format that it gets."""

    entry: Entry
    erase: Request
    format: Format


def of(manifest: Manifest, tests: Iterable[TestRecord]) -> list[list[TestRecord]]:
    """Group tests into batches, with those that are under way first."""
    found: dict[object, list[TestRecord]] = {}
    for test in tests:
        found.setdefault(manifest.batch_of(test), []).append(test)
    return sorted(found.values(), key=lambda batch: not any(test.left_on for test in batch))


def describe(manifest: Manifest, batch: list[TestRecord]) -> Description:
    first = batch[0]
    devices = ((test, manifest.device_of(test, member.name)) for test in batch for member in test.prepared)
    return {
        "tests": [test.id for test in batch],
        "driver": next((item.model_dump() for item in manifest.campaign.drivers if item.name == first.driver), {}),
        "devices": [{"test": test.id, "entry": asdict(one.entry)} for test, one in devices if first.driver],
        "volume": first.volume is not None,
    }


def preparations(manifest: Manifest, test: TestRecord) -> Iterator[PlannedDevice]:
    method = manifest.method_of(test)
    formats = manifest.campaign.formats
    wanted = next(item for item in formats if item.name == test.format)
    request = method.erase_request(whole=True)
    if method.erase == NONE:
        request = replace(request, keep=test.layout, preconditioning=reuse.asked(recipes.of(manifest, [test])[0]))
    for member in test.prepared:
        device = manifest.device_of(test, member.name)
        # A drive that was planned to be discarded gets no purge that the plan did not name, which could take hours.
        is_discarded = member.planned_erase.name == "discard" and test.driver is None
        own = replace(request, method="discard") if is_discarded else request
        yield PlannedDevice(device.entry, own, format_for(wanted, method, device.survey).wanted())
