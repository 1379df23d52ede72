"""What ssdlab last left a drive as, kept on its host: saturated by a test, or provisioned.

An attempt at a test keeps the state in which it left its drive in its own journal.
"""

from __future__ import annotations

import os
import time
from contextlib import closing
from dataclasses import asdict, replace

from ..disks import block, files, guard, markers, reservation
from ..platform.sensors import native as sensors
from ..protocols.access import Access
from ..schema import display
from ..schema.codec import decode
from ..schema.devices import Caller, Entry, Facts
from ..schema.erasure import Preconditioning, Request, SaturatingTest
from ..schema.events import DriveState
from ..schema.layout import Format, Layout
from ..steady_state import SATURATED_FAST
from ..system.kernel_files import boot_id
from ..system.state import Record
from . import surveying


def read_state(entry: Entry, caller: Caller, layout: Layout) -> DriveState:
    content = _content(entry, caller, layout)
    return DriveState(_counters(entry), content)


def find_change(entry: Entry, caller: Caller, layout: Layout, state: DriveState, since: str) -> str | None:
    """Say why a drive cannot be shown to be in a state that it had. `since` says when that was."""
    if not (counters := _counters(entry)):
        return "it has no counter of writes"
    if counters != state.counters:
        return f"its counters have changed since {since}"
    # An erase by another tool counts as no write.
    if state.content is None or _content(entry, caller, layout) != state.content:
        return f"its content has changed since {since}"
    return None


def note_saturated(entry: Entry, caller: Caller, layout: Layout, test: SaturatingTest) -> None:
    facts = {"layout": asdict(layout), **asdict(read_state(entry, caller, layout))}
    _record("saturated", entry).write({**facts, "test": asdict(replace(test, time=time.time()))})


def reusable(entry: Entry, caller: Caller, request: Request) -> tuple[SaturatingTest | None, str | None]:
    """Return the test that left the drive saturated, or else the reason why it cannot be taken as it is."""
    wanted, asked = request.keep, request.preconditioning
    if wanted is None:
        return None, None
    if asked is None:
        return None, "this test measures a drive that has not been preconditioned"
    noted = _record("saturated", entry).read()
    if not noted:
        return None, "no test has left it saturated"
    left = Layout(**noted["layout"])
    settings = [(one.name, one.sector_size, one.protection, one.preset) for one in (left, wanted)]
    # A drive rounds a capacity, and only the drive knows that of a preset.
    error = 0.01 if wanted.is_resized else 0
    if settings[0] != settings[1] or (not wanted.preset and abs(left.capacity / wanted.capacity - 1) > error):
        return None, "it was left in another format"
    if change := find_change(entry, caller, left, decode(DriveState, noted), "it was saturated"):
        return None, change
    test = decode(SaturatingTest, noted["test"])
    shortfall = _shortfall(test, asked)
    return None if shortfall else test, shortfall


def _shortfall(test: SaturatingTest, asked: Preconditioning) -> str | None:
    """Say in what the preconditioning that a drive has had falls short of the one that is asked for."""
    done = test.preconditioning
    if done is None or test.saturation is None:
        return "it is not known how it was saturated"
    if done.fill_passes < asked.fill_passes:
        had = f"filled {display.count(done.fill_passes, 'time')}" if done.fill_passes else "not filled"
        return f"it was {had}, and this test fills it {display.count(asked.fill_passes, 'time')}"
    for name, value in asked.writes.items():
        if done.writes.get(name) != value:
            return f"the {name} of the writes that saturated it was {done.writes.get(name)}, and this test's is {value}"
    was_fast = test.saturation.rule == SATURATED_FAST
    if was_fast and asked.fast_drive_writes is None:
        return "it was saturated by the fast rule, and this test asks for the usual one"
    amounts = [(done.min_drive_writes, asked.min_drive_writes)]
    amounts += [(done.fast_drive_writes or 0, asked.fast_drive_writes or 0)] if was_fast else []
    for had_to, has_to in amounts:
        if had_to < has_to:
            return f"it counted as saturated from {had_to:.3g} capacities on, and this test asks for {has_to:.3g}"
    if done.least_s < asked.least_s:
        return f"its preconditioning did not have to last the {display.duration(asked.least_s)} that this test asks for"
    return None


def is_provisioned(entry: Entry, caller: Caller, wanted: Format) -> bool:
    is_there = not entry.file or os.path.exists(files.resolve(entry).path)
    return is_there and _record("provisioned", entry).read() == _provision(entry, caller, wanted)


def note_provisioned(entry: Entry, caller: Caller, wanted: Format) -> None:
    _record("provisioned", entry).write(_provision(entry, caller, wanted))


def _provision(entry: Entry, caller: Caller, wanted: Format) -> dict[str, object]:
    return {"format": asdict(wanted), "shape": asdict(surveying.survey(Access(entry, caller)).shape)}


def _record(kind: str, entry: Entry) -> Record:
    device = files.resolve(entry) if entry.file else block.resolve(entry).device
    return Record.at(kind, device.path if entry.file else f"{reservation.key(device)} {device.namespace or ''}")


def _counters(entry: Entry) -> Facts:
    if entry.file:
        path = files.resolve(entry).path
        return {"modified": os.stat(path).st_mtime_ns} if os.path.exists(path) else {}
    disk = block.resolve(entry)
    with closing(sensors.open_sensor(disk)) as sensor:
        reading = sensor.read()
    found: Facts = {key: reading[key] for key in ("host_bytes", "host_writes") if key in reading}
    # The kernel's counters begin anew with each boot.
    return {**found, "boot": boot_id()} if found and disk.device.protocol != "nvme" else found


def _content(entry: Entry, caller: Caller, layout: Layout) -> str | None:
    with guard.claimed(entry, caller) as claim:
        fits = (
            claim.device.capacity == layout.capacity if layout.is_resized else claim.device.capacity >= layout.capacity
        )
        return markers.fingerprint(claim, layout.capacity) if fits else None
