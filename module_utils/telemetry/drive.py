"""One drive's readings, as they have changed since the test began, and the alarms that they raise."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from ..schema.errors import LabError
from ..schema.nvme_logs import WARNINGS, Reading

_AS_READ = ("temperature_c", "power_w", "wear_pct", "media_errors", "critical_warning")
# A drive counts the host's bytes in units of 512,000, so less than this gives no ratio.
_FEWEST_BYTES = 50 * 10**6
# A busy drive may miss one question.
_MOST_MISSES = 1


class Alarm(NamedTuple):
    status: str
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

    def sample(self) -> tuple[dict[str, Any], Alarm | None]:
        """Return the drive's readings, and any alarm that they raise. What no source gave is left out."""
        now: Reading = {}
        for source in self._sources:
            with suppress(LabError, OSError):
                now.update(source())
        self._misses = 0 if "temperature_c" in now else self._misses + 1
        self._first = {**now, **self._first}
        grown = {key: now[key] - self._first[key] for key in now}
        fields: dict[str, Any] = {key: now[key] for key in _AS_READ if key in now}
        fields.update({f"{key}_written": round(grown[key]) for key in ("host_bytes", "flash_bytes") if key in now})
        if "flash_bytes" in now and grown.get("host_bytes", 0) >= _FEWEST_BYTES:
            fields["write_amplification"] = round(grown["flash_bytes"] / grown["host_bytes"], 3)
        signs = [
            now[key] > self._last.get(key, now[key]) for key in ("throttle_count", "throttle_events") if key in now
        ]
        signs += [now["throttle_level"] > 0] if "throttle_level" in now else []
        fields.update({"throttled": any(signs)} if signs else {})
        self._last.update(now)
        return fields, self._alarm(now, grown)

    def _alarm(self, now: Reading, grown: Reading) -> Alarm | None:
        if now.get("resets"):
            return Alarm("failed", f"the controller of {self.name} was reset")
        if (errors := grown.get("media_errors", 0)) > 0:
            return Alarm("failed", f"{self.name} reported {errors:.0f} new media error{'s' * (errors > 1)}")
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
