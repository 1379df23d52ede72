"""A test on files: the jobs' own files, the page cache, and how much gets past it to the drive."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from pathlib import Path

from ..disks import files
from ..platform import sensors
from ..schema import display
from ..schema.errors import LabError
from ..schema.events import DriveTraffic
from ..schema.spec import FileSet, Spec, Step


def make_own_files(spec: Spec, targets: list[str]) -> None:
    """Make the files of all jobs before the first step, since fio would make and fill them during the step before."""
    steps = (step for phase in spec.phases for step in phase.steps if not step.skip)
    for own in dict.fromkeys(job.files for step in steps for job in step.jobs if job.files):
        for path in _list_paths(own, targets):
            try:
                _make(path, own)
            except OSError as error:
                size = display.size(own.size)
                raise LabError(f"a job's file of {size} cannot be made on the file system: {error.strerror}") from None


def _make(path: str, own: FileSet) -> None:
    descriptor = files.native.create(path)
    try:
        (files.native.set_size if own.allocated else files.native.set_length)(descriptor, own.size)
    finally:
        os.close(descriptor)


def _list_paths(own: FileSet, targets: list[str]) -> Iterator[str]:
    return (str(Path(targets[0]).with_name(name)) for name in own.list_names())


def drop_before(step: Step, targets: list[str]) -> None:
    """Drop what the page cache has of the files that a step reads through it.

    fio does that too, but within its job's time, which for a large cache would be seconds.
    """
    readers = [job for job in step.jobs if job.labels.is_buffered and job.labels.read_pct]
    for own in dict.fromkeys(job.files for job in readers):
        for path in _list_paths(own, targets) if own else targets:
            files.native.drop_cache(path)


class TrafficWatch:
    """Count what the drives below some open files read and write during one step, after its ramp."""

    def __init__(self, descriptors: list[int]) -> None:
        self._descriptors = descriptors
        self._first: DriveTraffic | None = None
        self._last: DriveTraffic | None = None
        self._timer: threading.Timer | None = None

    def start(self, ramp_s: float) -> None:
        """Call this just before the step's release."""
        if ramp_s and self._descriptors:
            self._timer = threading.Timer(ramp_s, self.start, [0.0])
            self._timer.daemon = True
            self._timer.start()
        else:
            self._first = self._read()

    def end(self) -> None:
        """Call this when the step's I/O is over, and before the next step's begins."""
        self._last = self._read()
        if self._timer:
            self._timer.cancel()

    def conclude(self) -> DriveTraffic | None:
        if self._first is None or self._last is None:
            return None
        first, last = self._first, self._last
        return DriveTraffic(last.read_bytes - first.read_bytes, last.written_bytes - first.written_bytes)

    def _read(self) -> DriveTraffic | None:
        return sensors.native.traffic_below(self._descriptors) if self._descriptors else None
