"""Turning a job's rate, which is the total over its threads and directions, into fio's option `rate`."""

from __future__ import annotations

import math
from dataclasses import dataclass

_MICROSECONDS = 10**6


@dataclass(frozen=True)
class Pace:
    """All that the option depends on, apart from the IOPS. With a `share`, those are that part of a measured peak.

    fio limits each direction of each thread apart. The limit is given in bytes, which are finer than whole IOPS.
    """

    threads: int
    read_pct: int
    mean_size: float
    least_size: int
    is_poisson: bool = False
    share: float | None = None

    def limit(self, iops: float) -> tuple[str, float]:
        """Return the option's value, and the IOPS that fio will offer with it."""
        parts = [share / 100 for share in (self.read_pct, 100 - self.read_pct) if share]
        limits = [(self._poisson if self.is_poisson else self._even)(iops * part / self.threads) for part in parts]
        return ",".join(str(value) for value, _ in limits), round(sum(each for _, each in limits) * self.threads, 3)

    def _even(self, iops: float) -> tuple[int, float]:
        value = max(1, round(iops * self.mean_size))
        return value, value / self.mean_size

    def _poisson(self, iops: float) -> tuple[int, float]:
        """fio takes whole IOPS of the least size, and rounds their mean gap and each drawn one down to microseconds."""
        gap_us = round(_MICROSECONDS / iops + 0.5)
        told = {max(1, min(_MICROSECONDS, whole)) for whole in (_MICROSECONDS // max(1, gap_us), math.ceil(iops))}
        offered = {whole: _MICROSECONDS * math.expm1(1 / (_MICROSECONDS // whole)) for whole in told}
        best = min(offered, key=lambda whole: abs(offered[whole] - iops))
        return best * self.least_size, offered[best]
