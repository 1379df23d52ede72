"""One drive's readings, as they have changed since the test began, and the alarms that they raise."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ..schema import display
from ..schema.errors import LabError
from ..schema.events import Sample, Status
from ..schema.nvme_logs import WARNINGS, Reading

# A drive counts the host's bytes in units of 512,000, so less than this gives no ratio.
_FEWEST_BYTES = 50 * 10**6
# A busy drive may miss one question.
_MOST_MISSES = 1


class Alarm(NamedTuple):
    status: Status
    reason: str


def unwatched(cause: str) -> Alarm:
    return Alarm("interrupted", f"stopped, because max_temperature can no longer be watched: {cause}")


class Drive:
    def __init__(self, name: str, sources: list[Callable[[], Reading]], max_temperature: float | None) -> None:
        self.name = name
        self._sources, self.max_temperature = sources, max_temperature
        self._first: Reading = {}
        self._last: Reading = {}
        self._misses = _MOST_MISSES

    def sample(self, of_host: Sample) -> tuple[Sample, Alarm | None]:
        """Add the drive's readings to a sample of the host, and return that with any alarm that they raise."""
        now: Reading = {}
        for source in self._sources:
            with suppress(LabError, OSError):
                now.update(source())
        self._misses = 0 if "temperature_c" in now else self._misses + 1
        self._first = {**now, **self._first}
        grown = {key: now[key] - self._first[key] for key in now}
        has_ratio = "flash_bytes" in now and grown.get("host_bytes", 0) >= _FEWEST_BYTES
        sample = replace(
            of_host,
            drive=self.name,
            temperature_c=now.get("temperature_c"),
            throttled=self._is_throttled(now),
            power_w=now.get("power_w"),
            wear_pct=now.get("wear_pct"),
            media_errors=_whole(now.get("media_errors")),
            critical_warning=_whole(now.get("critical_warning")),
            host_bytes_written=_whole(grown.get("host_bytes")),
            flash_bytes_written=_whole(grown.get("flash_bytes")),
            write_amplification=round(grown["flash_bytes"] / grown["host_bytes"], 3) if has_ratio else None,
        )
        self._last.update(now)
        return sample, self._alarm(now, grown)

    def _is_throttled(self, now: Reading) -> bool | None:
        """Tell whether the drive has throttled since the last sample, or return None if it does not say."""
        counters = [key for key in ("throttle_count", "throttle_events") if key in now]
        signs = [now[key] > self._last.get(key, now[key]) for key in counters]
        if "throttle_level" in now:
            signs.append(now["throttle_level"] > 0)
        return any(signs) if signs else None

    def _alarm(self, now: Reading, grown: Reading) -> Alarm | None:
        if now.get("resets"):
            return Alarm("failed", f"the controller of {self.name} was reset")
        if (errors := grown.get("media_errors", 0)) > 0:
            return Alarm("failed", f"{self.name} reported {display.count(round(errors), 'new media error')}")
        if bits := int(now.get("critical_warning", 0)):
            causes = "".join(f": {words}" for bit, words in enumerate(WARNINGS) if bits >> bit & 1)
            return Alarm(
                "interrupted", f"stopped, because {self.name} gave the critical SMART warning {bits:#04x}{causes}"
            )
        if self.max_temperature is not None and (degrees := now.get("temperature_c", -273)) > self.max_temperature:
            limit = f"max_temperature is {self.max_temperature:g} °C"
            return Alarm("interrupted", f"stopped, because {self.name} reached {degrees:g} °C and {limit}")
        if self.max_temperature is not None and self._misses > _MOST_MISSES:
            return unwatched(f"{self.name} reports no temperature")
        return None


def _whole(count: float | None) -> int | None:
    return None if count is None else round(count)
