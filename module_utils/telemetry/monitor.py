"""Sampling in a thread of its own, so that a drive that is slow to answer holds nothing up."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial

from ..disks import block
from ..platform.sensors import native
from ..protocols import choice
from ..protocols.access import Access
from ..protocols.vendor import VendorDrive
from ..schema.devices import Caller, Entry
from ..schema.errors import LabError
from ..schema.events import Sample
from ..schema.nvme_logs import Reading
from ..schema.telemetry import Watch
from . import vendor
from .drive import Alarm, Drive, unwatched

_PATIENCE_S = 20.0
# A sample that is this late has hung.
_LONGEST_DELAY_S = 60.0


class Monitor:
    """Sample the host and its drives at intervals, and pass each sample to `write`.

    `alarm` is the first that was raised, and `on_alarm` is then called to end the test.
    """

    def __init__(
        self, interval_s: float, drives: list[Drive], write: Callable[[Sample], None], on_alarm: Callable[[], None]
    ) -> None:
        self.alarm: Alarm | None = None
        self._interval_s, self._drives, self._write, self._on_alarm = interval_s, drives, write, on_alarm
        self._cpu, self._sampled_at = native.cpu_times(), time.monotonic()
        self._has_sampled, self._is_over = threading.Event(), threading.Event()
        self._is_heard = True
        self._limited = [drive for drive in drives if drive.max_temperature is not None]
        self._beat_at = time.monotonic()
        self._thread = threading.Thread(target=self._attend, daemon=True)

    def start(self) -> None:
        """Begin sampling, and wait for the first sample, so that a drive that is already in trouble gets no I/O."""
        self._thread.start()
        if self._limited:
            threading.Thread(target=self._watch_for_hanging, daemon=True).start()
        self._has_sampled.wait(2 * _LONGEST_DELAY_S if self._limited else _PATIENCE_S)

    def finish(self) -> None:
        self._is_over.set()
        self._thread.join(_PATIENCE_S)
        self._is_heard = False

    def _attend(self) -> None:
        self._try_to_sample(lambda: Sample(time.time()))
        self._has_sampled.set()
        is_last = False
        while not is_last:
            is_last = self._is_over.wait(self._interval_s)
            self._try_to_sample(self._of_host)

    def _try_to_sample(self, of_host: Callable[[], Sample]) -> None:
        """Take one sample. A fault costs one sample. Only a test with a limit cannot go on without."""
        try:
            self._sample(of_host())
        except Exception as error:
            if self._limited:
                self._raise(unwatched(f"a sample failed with {error!r}"))
        self._beat_at = time.monotonic()

    def _watch_for_hanging(self) -> None:
        while not self._is_over.wait(min(1.0, _LONGEST_DELAY_S)):
            if time.monotonic() - self._beat_at > self._interval_s * self._has_sampled.is_set() + _LONGEST_DELAY_S:
                self._raise(unwatched(f"a sensor has not answered for {_LONGEST_DELAY_S:.0f} s"))
                self._has_sampled.set()

    def _raise(self, alarm: Alarm) -> None:
        if not self.alarm and (alarm.status == "failed" or not self._is_over.is_set()):
            self.alarm = alarm
            self._on_alarm()

    def _of_host(self) -> Sample:
        cpu, now = native.cpu_times(), time.monotonic()
        idle, total = (after - before for before, after in zip(self._cpu, cpu))
        duration_s = round(now - self._sampled_at, 3)
        self._cpu, self._sampled_at = cpu, now
        cpu_pct = round(max(0.0, 100 - 100 * idle / total), 1) if total > 0 else None
        return Sample(time.time(), duration_s=duration_s, host_cpu_pct=cpu_pct)

    def _sample(self, of_host: Sample) -> None:
        of_host = replace(of_host, host_memory_pct=native.memory_pct())
        samples = [drive.sample(of_host) for drive in self._drives] or [(of_host, None)]
        for sample, alarm in samples:
            if alarm:
                self._raise(alarm)
            if self._is_heard:
                self._write(sample)


@contextmanager
def monitoring(watch: Watch, write: Callable[[Sample], None], on_alarm: Callable[[], None]) -> Iterator[Monitor]:
    with ExitStack() as stack:
        limit = watch.max_temperature
        drives = [
            Drive(entry.name, _sources(entry, stack, needs_temperature=limit is not None), limit)
            for entry in watch.devices
        ]
        monitor = Monitor(watch.interval_s, drives, write, on_alarm)
        monitor.start()
        stack.callback(monitor.finish)
        yield monitor


def has_thermometer(entry: Entry) -> bool:
    with ExitStack() as stack:
        sample, _ = Drive(entry.name, _sources(entry, stack, needs_temperature=True), None).sample(Sample(time.time()))
    return sample.temperature_c is not None


def _sources(entry: Entry, stack: ExitStack, *, needs_temperature: bool) -> list[Callable[[], Reading]]:
    """Open the drive's sensors. A sensor that cannot be had costs its readings, and not the test."""
    sources: list[Callable[[], Reading]] = []
    with suppress(LabError, OSError):
        sensor = native.open_sensor(block.resolve(entry), needs_temperature=needs_temperature)
        stack.callback(sensor.close)
        sources.append(sensor.read)
    with suppress(LabError, OSError):
        drive = choice.drive(Access(entry, Caller())) if entry.vendor else None
        if isinstance(drive, VendorDrive) and (section := drive.telemetry()):
            sources.append(partial(vendor.read, section))
    return sources
