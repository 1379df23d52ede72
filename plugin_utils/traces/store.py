"""A run's own copies of its traces, and the logs that fio replays from them.

Writing a trace as the logs that fio replays. Nothing that the trace names reaches them.
"""

from __future__ import annotations

import tempfile
import zipfile
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from ...module_utils.schema.errors import LabError
from ...module_utils.schema.layout import Layout
from . import reading
from .formats import Event
from .reading import TraceFacts

# Jobs redirect it to the device. Should one not, there is no such folder.
_FILE = "nowhere/device"
LOADING_S_PER_IO = 2e-6


@dataclass(frozen=True)
class Replay:
    """How a step replays its test's trace. With `lead_s` it keeps the recorded timing, from that time on.

    The I/Os are dealt out in turn to `parts` logs, one for each of fio's threads.
    """

    ios: int
    total_bytes: int
    align: int
    parts: int = 1
    lead_s: float = 0.0
    span_s: float | None = None
    has_writes: bool = True

    @property
    def loading_s(self) -> float:
        return self.ios * LOADING_S_PER_IO

    @property
    def files(self) -> list[str]:
        return [f"{part + 1}-of-{self.parts}.iolog" for part in range(self.parts)]


def pack_logs(events: Iterable[Event], replay: Replay, layout: Layout, archive: zipfile.ZipFile, scratch: Path) -> None:
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        write_logs(events, replay, layout, Path(folder))
        for name in replay.files:
            archive.write(Path(folder, name), name)


def write_logs(events: Iterable[Event], replay: Replay, layout: Layout, folder: Path) -> None:
    """Write a trace as fio's logs. Offsets wrap round at the capacity, which keeps sequential runs together.

    Times are `wait` lines. fio takes those as milliseconds since its start, so lateness does not add up, as it does
    with the timestamps of version 3.
    """
    sector, capacity, align = layout.sector_size, layout.capacity, replay.align
    with ExitStack() as stack:
        logs = [stack.enter_context((folder / name).open("w", encoding="ascii")) for name in replay.files]
        for log in logs:
            log.write(f"fio version 2 iolog\n{_FILE} add\n{_FILE} open\n")
        origin_ns = None
        for index, (time_ns, kind, offset, size, _) in enumerate(e for e in events if e.kind in ("read", "write")):
            log = logs[index % replay.parts]
            if replay.lead_s:
                origin_ns = time_ns if origin_ns is None else origin_ns
                log.write(f"{_FILE} wait {round(replay.lead_s * 1e3 + max(0, time_ns - origin_ns) / 1e6)} 0\n")
            length = -(-size // sector) * sector
            start = min(offset % capacity, capacity - length)
            log.write(f"{_FILE} {kind} {start - start % align} {length}\n")


def keep(run: Path, source: Path, trace: TraceFacts) -> None:
    copy = copy_in(run, trace)
    copy.parent.mkdir(exist_ok=True)
    with copy.open("wb") as stream:
        stream.writelines(reading.content(source))
    if reading.digest(copy) != trace.sha256:
        raise LabError(f"{source} changed while the run was planned")


def pack(run: Path, trace: TraceFacts, replays: list[Replay], layout: Layout, target: Path) -> None:
    """Write the zip file that a test's jobs read their logs from."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for replay in dict.fromkeys(replays):
            events = reading.events(copy_in(run, trace), trace.format, trace.action, trace.layout)
            pack_logs(events, replay, layout, archive, target.parent)


def copy_in(run: Path, trace: TraceFacts) -> Path:
    return run / "traces" / trace.sha256[:16]
