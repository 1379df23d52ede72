"""What a test has shown of its drives themselves: whether they kept their data, and what their health did."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import BaseModel, Field

from ...module_utils.schema.events import CycleEnd, Damaged, Event, Health, PassEnd, Progress, Sample
from ...module_utils.schema.health import COUNTERS, Counters
from ...module_utils.schema.integrity import Cycle, PassResult, WrongData


class IntegrityRecord(BaseModel):
    passes: list[PassResult] = Field(default_factory=list)
    cycles: list[Cycle] = Field(default_factory=list)
    wrong_data: WrongData | None = None

    def describe_failure(self) -> str | None:
        """Return words that follow the name of a drive that has failed."""
        if self.wrong_data:
            return self.wrong_data.describe()
        return next((f"failed in {one.title}: {one.evidence}" for one in self.cycles if one.outcome == "failed"), None)


class HealthRecord(BaseModel):
    """A drive's counters `before` a test and `after` it, and the `growth` of each that was read both times."""

    before: Counters = Field(default_factory=dict)
    after: Counters = Field(default_factory=dict)
    growth: Counters = Field(default_factory=dict)


@dataclass(frozen=True)
class Fault:
    """A verdict on a `drive` of a host, which nothing in its run lifts. `text` follows the drive's name."""

    host: str
    drive: str
    text: str

    def __str__(self) -> str:
        return f"{self.drive} on {self.host} {self.text}"


class SoundnessReader:
    """Gather both from a journal's events. `written_bytes` are those of the integrity test.

    `earlier` are readings of the drives from before the journal, by drive.
    """

    def __init__(self, earlier: Mapping[str, Counters] | None = None) -> None:
        self.integrity: IntegrityRecord | None = None
        self.written_bytes = 0
        self._readings = {drive: [counters] for drive, counters in (earlier or {}).items()}
        self._sampled: dict[str, list[int]] = {}

    def take(self, event: Event) -> None:
        if isinstance(event, Health):
            self._readings.setdefault(event.drive, []).append(event.counters)
        elif isinstance(event, Sample) and event.drive and event.media_errors is not None:
            self._sampled.setdefault(event.drive, [event.media_errors, 0])[1] = event.media_errors
        elif isinstance(event, Progress | PassEnd | CycleEnd | Damaged):
            record = self.integrity = self.integrity or IntegrityRecord()
            if isinstance(event, Progress):
                self.written_bytes = event.written_bytes
            elif isinstance(event, PassEnd):
                record.passes.append(event.result)
            elif isinstance(event, CycleEnd):
                record.cycles.append(event.cycle)
            else:
                record.wrong_data = event.found

    def list_health(self) -> dict[str, HealthRecord]:
        return {drive: _sum_up(readings) for drive, readings in self._readings.items() if any(readings)}

    def count_media_errors(self) -> dict[str, int]:
        """Return the new ones of each drive that has any. The samples have them too, if the last reading is missing."""
        found = {drive: last - first for drive, (first, last) in self._sampled.items()}
        for drive, readings in self._readings.items():
            found[drive] = max(found.get(drive, 0), round(_grow(readings, "media_errors")))
        return {drive: count for drive, count in found.items() if count > 0}


def add_health(attempts: list[dict[str, HealthRecord]]) -> dict[str, HealthRecord]:
    """Return each drive's health over several attempts. A growth is known only if the last of them has it."""
    found = {}
    for drive, last in attempts[-1].items():
        own = [one[drive] for one in attempts if drive in one]
        growth = {name: sum(one.growth.get(name, 0) for one in own) for name in last.growth}
        found[drive] = HealthRecord(before=own[0].before, after=last.after, growth=growth)
    return found


def _sum_up(readings: list[Counters]) -> HealthRecord:
    before, after = readings[0], readings[-1] if readings[1:] else {}
    growth = {
        name: after[name] - before[name] if counter.is_level else _grow(readings, name)
        for name, counter in COUNTERS.items()
        if name in before and name in after
    }
    return HealthRecord(before=before, after=after, growth=growth)


def _grow(readings: list[Counters], name: str) -> float:
    """Add up a count's growth. The host's count of link errors begins again each time that it finds the drive."""
    counts = [one[name] for one in readings if name in one]
    restarts = name == "link_errors"
    return sum(new - old if new >= old else new * restarts for old, new in itertools.pairwise(counts))
