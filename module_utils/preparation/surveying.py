"""A device's survey, completed by the inventory and by the layout that was saved for it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ..disks import block, guard, passthrough, reservation, saved, unfinished
from ..disks.saved import Saved
from ..protocols import choice, waiting
from ..protocols.access import Access
from ..schema.devices import Caller, Device, Entry
from ..schema.errors import LabError
from ..schema.survey import OVERWRITE, EraseMethod, Survey

# A capacity from a drive's label, such as 1.6TB, is a little off the true one.
_LABEL_ERROR = 0.005
# What drives give as their firmware, model or serial once they can no longer start their own firmware.
_FAILED_NAMES = ("ERRORMOD", "SATAFIRM", "BAD_CTX")


def check_all(entries: list[Entry], caller: Caller) -> list[Device]:
    """Check the entries as the guard does, and name the remedy for a device that ssdlab itself took away."""
    for entry in entries:
        with guard.blaming(entry):
            record = saved.find(entry)
            if record and record.absent:
                with reservation.busy(record.device):
                    try:
                        Access(entry, caller).disk()
                    except block.AbsentError:
                        refuse_if_left_at_work(record.device)
                        raise LabError(
                            "a change of its format was cut short; run the playbook ssd.lab.restore"
                        ) from None
    return guard.check_all(entries, caller)


def refuse_if_left_at_work(device: Device) -> None:
    """Refuse a device that is away and was not seen to end its work. It cannot be asked, so the user must decide."""
    if earlier := unfinished.find(device):
        raise earlier.refusal("it is away and cannot be asked; once it has ended, run the playbook ssd.lab.restore")


def survey(access: Access) -> Survey:
    """Raise LabError if the drive may still be at work on a sanitize or a format."""
    if not access.entry.file:
        _confirm_ended(access)
    return replace(_survey_settings(access), io_paths=passthrough.describe(access.entry))


def _survey_settings(access: Access) -> Survey:
    entry, found = access.entry, choice.drive(access).survey()
    if entry.read_only:
        why = "its entry has `read_only: true`"
        fixed = replace(Survey.fixed(found.shape, []), indirection_unit=found.indirection_unit)
        return replace(fixed, no_resize=why, no_sectors=why, no_cache=why, no_power=why, neighbours=found.neighbours)
    if entry.file:
        return found
    if record := saved.find(entry):
        found = replace(
            found, original=record.shape, factory_capacity=record.factory_capacity or found.factory_capacity
        )
    elif (cache := saved.original_write_cache(access.disk().device)) is not None:
        found = replace(found, original=replace(found.shape, write_cache=cache))
    if label := entry.factory_capacity:
        known = (size for size in (found.factory_capacity, found.original.capacity) if size)
        found = replace(found, factory_capacity=next((size for size in known if _is_label_of(label, size)), label))
    if found.resize in ("scsi", "vendor") or found.presets:
        found = replace(found, full_capacity=found.factory_capacity or found.full_capacity)
    elif found.resize == "namespace" and record and record.shape.sectors.metadata == found.shape.sectors.metadata:
        # On some drives the largest namespace is smaller than the total.
        found = replace(found, full_capacity=record.factory_capacity or found.full_capacity)
    methods = [*found.erase_methods, EraseMethod(OVERWRITE, advertised=False)]
    failure = found.failure or _failure_by_name(access.disk().device)
    return _resizable_as_asked(replace(found, erase_methods=methods, failure=failure), entry)


@contextmanager
def changing(access: Access) -> Iterator[Survey]:
    """Hold the drive, with its layout saved. The record goes again if nothing is left to restore or remember."""
    guard.refuse_if_read_only(access.entry)
    device = guard.check(access.entry, access.caller)
    with reservation.busy(device):
        before = survey(access)
        if not choice.drive(access).HAS_LAYOUT:
            yield before
            return
        record = saved.find(access.entry) or Saved(device, before.original, before.factory_capacity)
        record.absent = saved.WayBack()
        record.write()
        yield before
        record = saved.find(access.entry) or record
        is_plain = record.factory_capacity in (None, record.shape.capacity) and len(set(record.applied)) < 2
        is_changed = record.lasting or record.power_state is not None
        if is_plain and not is_changed and choice.drive(access).survey().shape == record.shape:
            record.record.remove()


@contextmanager
def taking_away(access: Access, way_back: saved.WayBack) -> Iterator[None]:
    """Keep a note of the way back while the block has the device away, so that a restore can finish what it began."""
    record = earlier = saved.find(access.entry)
    if record is None:
        found = survey(access)
        record = Saved(access.disk().device, found.original, found.factory_capacity)
    replace(record, absent=way_back).write()
    yield
    if earlier:
        remember(access.entry, absent=saved.WayBack())
    else:
        record.record.remove()


def remember(entry: Entry, **fields: Any) -> None:
    if record := saved.find(entry):
        replace(record, **fields).write()


def _confirm_ended(access: Access) -> None:
    """Ask about work that was not seen to end. If it has ended now, the drive may be changed again."""
    disk = access.disk()
    if not unfinished.find(disk.device):
        return
    # The note also exists while another run is about to send the command, or is waiting for its end.
    with reservation.busy(disk.device):
        if not (earlier := unfinished.find(disk.device)):
            return
        asked = next((other for other in block.siblings(disk) if other.device.namespace == earlier.namespace), disk)
        drive = choice.drive(access)
        now = waiting.poll(lambda: asked, earlier.work, drive.progress)
        if now.running and now.share is None:
            raise earlier.refusal(f"it is not ready for I/O; wait until it is, and try again. {waiting.REVIVAL}")
        waiting.refuse_if_running(earlier.work, now)
        if problem := drive.aftermath(asked, earlier.work, now):
            raise LabError(f"an earlier {earlier.work} has ended, but {problem}")
        # The work may have changed the capacity or the sectors.
        for path in asked.paths:
            block.native.rescan(path)
        unfinished.forget(disk.device)


def _is_label_of(label: int, capacity: int) -> bool:
    return abs(capacity - label) <= capacity * _LABEL_ERROR


def _failure_by_name(device: Device) -> str | None:
    for kind, name in (("firmware", device.firmware), ("model", device.model), ("serial", device.serial)):
        if name and name.startswith(_FAILED_NAMES):
            return f"it gives its {kind} as {name}"
    return None


def _resizable_as_asked(found: Survey, entry: Entry) -> Survey:
    """Return the survey with only the way to resize that the entry allows.

    A resize cannot always be undone, so the entry must name its mechanism, or a vendor profile that has one.
    """
    own = "vendor" if found.presets else found.resize
    if entry.resize == "range":
        fixed = replace(found, resize=None, above_factory=False, presets=[], full_capacity=found.shape.capacity)
        return replace(fixed, no_resize="its entry has `resize: range`")
    if entry.resize == "auto" and own not in (None, "vendor"):
        fixed = replace(found, resize=None, resizable_by=own, full_capacity=found.shape.capacity)
        return replace(fixed, no_resize=f"its entry does not have `resize: {own}`")
    if entry.resize not in ("auto", own, found.resize):
        raise LabError(f"`resize: {entry.resize}` is not possible: {found.no_resize or 'it is another kind of drive'}")
    return found
