"""Where sequential I/O goes on, so that a step does not return to the blocks that the last one just wrote.

fio wraps round to the offset at which it started, so a step can only continue if the rest of each thread's
region is enough for it. Otherwise it takes the whole region.
"""

from __future__ import annotations

from .spec import Step

_GRAIN = 2**20
_MARGIN = 1.25


class Cursor:
    def __init__(self) -> None:
        self._share = 0.0
        self._bytes_per_s = 0.0

    def advance(self, step: Step, seconds: float, bytes_per_s: float | None) -> None:
        """Move past a step that runs for `seconds`. Without a rate of its own, the last one is assumed."""
        if step.region_bytes:
            self._bytes_per_s = bytes_per_s or self._bytes_per_s
            self._share += self._covered(step, step.region_bytes, seconds) % (1 - self._share)

    def place(self, step: Step) -> str:
        """The job options that start the step at the cursor."""
        if not step.region_bytes:
            return ""
        needed = self._covered(step, step.region_bytes, step.timed_s)
        offset = int(self._share * step.region_bytes) // _GRAIN * _GRAIN
        left = step.region_bytes - offset
        if not offset or needed * _MARGIN > 1 - self._share or left < step.mean_block_size * 2:
            self._share = 0.0
            return ""
        return f"; continue where the last sequential step ended\noffset={offset}\nsize={left * step.targets}\n"

    def _covered(self, step: Step, region_bytes: int, seconds: float) -> float:
        return self._bytes_per_s * seconds / (step.threads * step.targets * region_bytes)
