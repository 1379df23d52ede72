"""One drive's readings, as they have changed since the test began, and the alarms that they raise."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from .nvme_logs import WARNINGS, Reading

_AS_READ = ("temperature_c", "power_w", "wear_pct", "media_errors", "critical_warning")
# A drive counts the host's bytes in units of 512,000, so less than this gives no ratio.
_FEWEST_BYTES = 50 * 10**6


class Alarm(NamedTuple):
    status: str
    reason: str


class Drive:
    def __init__(self, name: str, sources: list[Callable[[], Reading]], max_temperature: float | None) -> None:
        self.name = name
        self._sources, self._max_temperature = sources, max_temperature
        self._first: Reading = {}
        self._last: Reading = {}

    def sample(self) -> tuple[dict[str, Any], Alarm | None]:
        """What no source gave is left out."""
        now = {key: value for source in self._sources for key, value in source().items()}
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
        if self._max_temperature is not None and (degrees := now.get("temperature_c", -273)) > self._max_temperature:
            limit = f"max_temperature is {self._max_temperature:g} °C"
            return Alarm("interrupted", f"stopped, because {self.name} reached {degrees:g} °C and {limit}")
        return None
