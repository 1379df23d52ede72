"""The few lines that a running test prints."""

from __future__ import annotations

import time
from collections.abc import Callable

from ...module_utils.schema import display
from ..recording.live import Live
from ..runs import time_left
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord

# Lines come ever more rarely, up to this.
_FIRST_QUIET_S, _LONGEST_QUIET_S = 60, 3600


def announcement(manifest: Manifest, test: TestRecord) -> str:
    own = [other.id for other in manifest.tests if other.host == test.host]
    words = [test.title]
    if test.shortened:
        words.append("shortened")
    if test.attempt > 1:
        words.append(f"attempt {test.attempt}")
    if test.reused:
        words.append("not erased")
    elif test.erase and test.erase.not_reused:
        words.append(f"erased since {test.erase.not_reused}")
    cost, later = time_left.of_test(test), time_left.of_waiting(manifest, test.host)
    in_all = f", and all that is left on this host takes {time_left.words([*cost, *later])}" if later else ""
    return f"[{own.index(test.id) + 1}/{len(own)}] {', '.join(words)}. It takes {time_left.words(cost)}{in_all}."


class Progress:
    """Tell where the test stands whenever nothing has been said for a while."""

    def __init__(self, title: str, say: Callable[[str], None]) -> None:
        self._title = title
        self._say = say
        self._said_at, self._quiet_s = time.monotonic(), _FIRST_QUIET_S

    def tell(self, live: Live) -> None:
        if (interval := live.interval) and not live.end and time.monotonic() - self._said_at >= self._quiet_s:
            self._said_at, self._quiet_s = time.monotonic(), min(_LONGEST_QUIET_S, self._quiet_s * 4)
            heat = "" if live.temperature is None else f" and {live.temperature:.0f} °C"
            left = time_left.words(live.time_left())
            self._say(
                f"{self._title} is {display.duration(interval.elapsed_s)} into the phase {live.phase}, "
                f"at {interval.figures['iops']:,.0f} IOPS{heat}. The rest takes {left}."
            )
