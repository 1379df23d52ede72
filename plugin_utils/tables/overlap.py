"""Which of the tests that were started together really had their devices under load during a step."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

from ...module_utils.runner.folder import JOURNAL
from ...module_utils.schema import events
from ..runs import journals
from ..runs.cautions import Caution, Code
from ..runs.folder import RunFolder
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord

Span = tuple[float, float]

# Another test may miss this share of a step, or the second within which they start, and still count.
_MOST_MISSED_SHARE = 0.1
_START_S = 1.0


class Overlap:
    """The times at which the tests beside one test ran. They share a host, and so their journals share a clock."""

    def __init__(self, run: RunFolder, manifest: Manifest, test: TestRecord) -> None:
        self._count = len(test.together)
        others = (one for test_id in test.together for one in manifest.attempts if one.id == test_id)
        self._spans = [(one.device, span) for one in others if (span := _span_of(run.raw(one)))]

    def devices(self, start: float, end: float) -> list[str]:
        """Return the other devices that were under load for the whole of this time."""
        length = end - start
        needed = length - max(length * _MOST_MISSED_SHARE, min(_START_S, length / 2))
        return [device for device, (first, last) in self._spans if min(end, last) - max(start, first) >= needed]

    def cautions(self, devices: list[str]) -> list[Caution]:
        if len(devices) >= self._count:
            return []
        text = f"only {len(devices)} of the {self._count} other devices were under load throughout this step"
        return [Caution(Code.NOT_ALL_TOGETHER, text)]


def _span_of(folder: Path) -> Span | None:
    path = folder / JOURNAL
    return _read_span(folder, path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None


@lru_cache(maxsize=1024)
def _read_span(folder: Path, *_version: int) -> Span | None:
    """Return the time during which a test had its device under load.

    A runner keeps its device under load from its first step to its last interval.
    """
    first = last = None
    for event in journals.read(folder):
        if isinstance(event, events.Step) and not event.skipped and first is None:
            first = event.time
        elif isinstance(event, events.Interval):
            last = event.time
    return None if first is None or last is None else (first, last)
