"""What must hold for a step to go on: fio keeps to the bounds of the plan, and the drive keeps its size."""

from __future__ import annotations

import os

from ..fio import groups
from ..fio.metrics import DIRECTIONS
from ..fio.output import Document
from ..schema import display
from ..schema.spec import Step

# A job that is this far past its time is looked at, and again each time that as much has passed.
OVERDUE_S = 1.0


class Bounds:
    """Hold the status dumps of one step against the time and the bytes that each of its jobs may take.

    fio is told the same bounds, so this stops only a fio that does not do as we expect.
    """

    def __init__(self, step: Step) -> None:
        self._jobs = step.jobs
        self._ios_when_overdue: dict[int, int] = {}

    def excess(self, document: Document) -> str | None:
        """Say which bound a job has passed, or return None.

        A drive that stalls makes a job late too. But that job begins nothing more, and only completes its queue.
        """
        for index, (job, reported) in enumerate(zip(self._jobs, document.get("jobs", []))):
            moved = sum(reported[direction]["io_bytes"] for direction in DIRECTIONS)
            if job.most_bytes and moved > job.most_bytes:
                return f"fio moved {moved:,} bytes, and the plan allows {job.most_bytes:,}"
            if job.most_s and groups.runtime_s(reported) >= job.most_s + OVERDUE_S / 2:
                ios = sum(groups.ios(reported[direction]) for direction in DIRECTIONS)
                in_flight = job.labels.threads * (job.labels.queue_depth or 1)
                if ios > self._ios_when_overdue.setdefault(index, ios) + in_flight:
                    return f"fio went on past the {display.duration(job.most_s)} that the plan allows"
        return None


class TargetSizes:
    """The sizes of a test's open targets, as they were when it began.

    Linux leaves an unplugged drive no capacity. fio then reports a lack of space, or takes empty reads for whole ones.
    """

    def __init__(self, descriptors: list[int]) -> None:
        self._at_first = {descriptor: _size(descriptor) for descriptor in descriptors}

    def loss(self) -> str | None:
        """Say what has become of a target that is smaller now, or return None."""
        for descriptor, before in self._at_first.items():
            if (now := _size(descriptor)) < before:
                shrunk = f"the drive shrank from {before:,} to {now:,} bytes"
                return shrunk if now else "the drive vanished from the host"
        return None


def _size(descriptor: int) -> int:
    """Return 0 for a target whose end cannot be found, such as a disk under Windows."""
    try:
        return os.lseek(descriptor, 0, os.SEEK_END)
    except OSError:
        return 0
