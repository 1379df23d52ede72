"""Which tests run together, and how devices are erased and formatted for a test or ahead of a campaign.

A batch is one test, or those that run together.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from typing import NamedTuple, TypedDict

from ...module_utils.schema.devices import Entry
from ...module_utils.schema.erasure import NONE, Request
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.layout import Format
from ..campaign.model import FormatItem
from ..methods.settings import EraseSettings
from ..run.folder import RunFolder
from ..run.manifest import Manifest
from ..run.test_record import TestRecord
from ..validation.models import unknown
from . import stored_steps
from .expand import format_for
from .loading import LoadedCampaign


class BatchDescription(TypedDict):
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


def group_tests(manifest: Manifest, tests: Iterable[TestRecord]) -> list[list[TestRecord]]:
    """Group tests into batches, with those that are under way first.

    Next come those that may go on from where they left their drives, the latest first, since others would erase those.
    """

    def place(batch: list[TestRecord]) -> tuple[bool, float]:
        times = (test.earlier.drive.time for test in batch if test.earlier and test.earlier.drive)
        return not any(test.left_on for test in batch), -max(times, default=0)

    found: dict[object, list[TestRecord]] = {}
    for test in tests:
        found.setdefault(manifest.batch_of(test), []).append(test)
    return sorted(found.values(), key=place)


def describe(manifest: Manifest, batch: list[TestRecord]) -> BatchDescription:
    first = batch[0]
    devices = ((test, manifest.device_of(test, member.name)) for test in batch for member in test.prepared)
    return {
        "tests": [test.id for test in batch],
        "driver": next((item.model_dump() for item in manifest.campaign.drivers if item.name == first.driver), {}),
        "devices": [{"test": test.id, "entry": asdict(one.entry)} for test, one in devices if first.driver],
        "volume": first.volume is not None,
    }


def planned_devices(run: RunFolder, manifest: Manifest, test: TestRecord) -> Iterator[PlannedDevice]:
    method = manifest.method_of(test)
    formats = manifest.campaign.formats
    wanted = next(item for item in formats if item.name == test.format)
    request = method.erase_request(whole=True)
    if test.earlier and (drive := test.earlier.drive) and stored_steps.may_go_on_as_left(run, manifest, test):
        request = replace(request, keep=drive.layout, left=drive.state)
    elif method.erase == NONE:
        request = replace(request, keep=test.layout, preconditioning=test.asked_preconditioning)
    for member in test.prepared:
        device = manifest.device_of(test, member.name)
        # A drive that was planned to be discarded gets no purge that the plan did not name, which could take hours.
        is_discarded = member.planned_erase.name == "discard" and test.driver is None
        own = replace(request, method="discard") if is_discarded else request
        yield PlannedDevice(device.entry, own, format_for(wanted, method, device.survey).wanted())


def choose_format(loaded: LoadedCampaign, name: str, *, first: bool = False) -> FormatItem:
    formats = {item.name: item for item in loaded.campaign.formats}
    if not name and len(formats) > 1 and not first:
        raise LabError(f"{loaded.source} has the formats {', '.join(formats)}; choose one with lab_format")
    if name and name not in formats:
        raise LabError(f"lab_format: {unknown('format', name, formats)}")
    return formats[name or next(iter(formats))]


def erase_settings(loaded: LoadedCampaign) -> dict[str, object]:
    """Return the erase settings of the first test, which is the one that the erase counts for."""
    settings = loaded.campaign.tests[0].model_dump(include=set(EraseSettings.model_fields))
    return {**settings, "erase": "auto"} if settings["erase"] == NONE else settings


def choose_drives(entries: list[Entry], names: list[str], host: str) -> list[Entry]:
    own = {entry.name: entry for entry in entries if not entry.file and not entry.read_only}
    for name in names:
        if own and name not in own:
            raise LabError(f"host {host}: lab_prepare: {unknown('drive', name, own)}")
    return [entry for name, entry in own.items() if name in (names or own)]
