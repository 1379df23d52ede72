"""Ordering a test's volume from its host."""

from __future__ import annotations

from collections.abc import Callable

from ...module_utils.schema.devices import Entry
from ...module_utils.schema.volumes import Design, Order, Share
from ..recording import changes
from ..recording.preparation import Preparation
from ..runs.folder import RunFolder
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord

# Has the host build a volume of these members, and returns its design as it came out.
Builder = Callable[[list[Entry], Order], Design]


def members(manifest: Manifest, test: TestRecord) -> list[Entry]:
    return [manifest.device_of(test, member.name).entry for member in test.prepared]


def build(run: RunFolder, test_id: str, prepared: Preparation, share: Share | None, builder: Builder) -> None:
    """Build a test's volume, cut to its members' sizes as they were read back."""
    manifest = run.part_for(run.host_of(test_id))
    test = manifest.test(test_id)
    if volume := test.volume:
        volume.members = [prepared.member(manifest, test, planned) for planned in volume.members]
        volume.fit_to_members()
        order = Order(manifest.volume_token(test), test.device, volume.design, len(test.generators), share)
        changes.note_volume(run, test_id, builder(members(manifest, test), order), share)
