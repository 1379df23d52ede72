"""Where sequential I/O goes on, so that a step does not return to the blocks that the last one just wrote.

fio wraps round to the offset at which it started, so a step can only continue if the rest of each thread's
region is enough for it. Otherwise it takes the whole region.
"""

from __future__ import annotations

import math

from ..schema.spec import Step

_GRAIN = 2**20
_MARGIN = 1.25
_GENEROSITY = 2
# Four lanes of PCIe 5.
_FASTEST_BYTES_PER_S = 16e9


class Cursor:
    def __init__(self) -> None:
        self._share = 0.0
        self._bytes_per_s = 0.0

    def note_rate(self, step: Step, bytes_per_s: float | None) -> None:
        if step.region_bytes and bytes_per_s:
            self._bytes_per_s = bytes_per_s

    def advance(self, step: Step, seconds: float, bytes_per_s: float | None) -> None:
        """Move past a step that runs for `seconds`.

        The next step is placed before a short one has shown its rate. The cursor then moves generously, since
        skipping blocks does no harm, and leaves at least half of the rest.
        """
        if not step.region_bytes:
            return
        left = 1 - self._share
        if bytes_per_s:
            self._bytes_per_s = bytes_per_s
            self._share += _covered(step, bytes_per_s * seconds) % left
        else:
            assumed = _GENEROSITY * self._bytes_per_s or _FASTEST_BYTES_PER_S
            self._share += min(_covered(step, assumed * seconds), left / 2)

    def place(self, step: Step) -> str:
        """Return the job options that start the step at the cursor."""
        if not step.region_bytes:
            return ""
        needed = _covered(step, self._bytes_per_s * step.timed_s)
        offset = math.ceil(self._share * step.region_bytes / _GRAIN) * _GRAIN
        # fio would let the last I/O reach past the end of a range that is not whole blocks.
        block = step.labels.block_size or 1
        left = (step.region_bytes - offset) // block * block
        if not offset or needed * _MARGIN > 1 - self._share or left < step.jobs[0].mean_block_size * 2:
            self._share = 0.0
            return ""
        return f"; continue where the last sequential step ended\noffset={offset}\nsize={left * step.targets}\n"


def _covered(step: Step, size: float) -> float:
    """Return the share of its regions that a step covers by moving so many bytes."""
    return size / (step.threads * step.targets * (step.region_bytes or 1))
