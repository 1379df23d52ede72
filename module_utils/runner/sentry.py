"""A runner that holds a server's drives to `max_temperature` while clients drive its share.

It does no I/O of a test. It speaks to the clients' generators through the last slot of their meeting file, and
opens that file only for moments, so that it never keeps the volume from being taken down.
"""

from __future__ import annotations

import mmap
import time
from pathlib import Path

from ..devices import files
from ..telemetry.drive import Alarm
from ..telemetry.model import Watch
from ..telemetry.monitor import monitoring
from ..volumes import made as records
from ..volumes.model import MEETING, SLOT_BYTES, Use
from . import meeting

# No generator waits for one that has come this far.
_PAST_ALL_STEPS = 2**62


def stand_guard(use: Use, watch: Watch) -> None:
    """Return when an alarm has been passed on, or when the generators have left. Raise OSError if the volume goes."""
    path = records.find(use.token).folder / MEETING
    with monitoring(watch, write=lambda **_: None, on_alarm=lambda: None) as monitor:
        heard, heard_at = b"", time.monotonic()
        while time.monotonic() - heard_at < meeting.START_PATIENCE_S:
            alarm = monitor.alarm
            slots = _exchange(path, use.seat, alarm)
            if alarm or all(meeting.parse(slot).state != "running" for slot in slots):
                return
            if b"".join(slots) != heard:
                heard, heard_at = b"".join(slots), time.monotonic()
            time.sleep(meeting.BEAT_S)


def _exchange(path: Path, seat: int, alarm: Alarm | None) -> list[bytes]:
    """Write the sentry's slot, and return those of the generators."""
    with open(files.native.open_existing(str(path), write=True), "r+b", buffering=0) as file:
        with mmap.mmap(-1, SLOT_BYTES) as own, mmap.mmap(-1, SLOT_BYTES * seat) as others:
            own.write(meeting.words(0, *alarm) if alarm else meeting.words(_PAST_ALL_STEPS, "running"))
            file.readinto(others)
            file.write(own)
            return meeting.slots(others)
