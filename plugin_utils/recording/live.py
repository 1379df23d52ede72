"""Following a journal as it grows: where the test stands, and provisional rows of its intervals."""

from __future__ import annotations

from ...module_utils.schema.events import End, Event, Interval, Sample, Step
from ..runs import time_left
from ..runs.journals import moment
from ..runs.manifest import Manifest
from ..runs.test_record import PhaseCost, TestRecord
from ..runs.volumes import Generator
from ..tables import rows
from ..tables.columns import RUNNING, Row


class Live:
    """The state of a running test. `step` and `interval` are the latest, and `temperatures` are by drive."""

    def __init__(self, manifest: Manifest, test: TestRecord, generator: Generator | None) -> None:
        self.test = test
        self.step: Step | None = None
        self.interval: Interval | None = None
        self.end: End | None = None
        self.temperatures: dict[str, float] = {}
        self._steps: dict[int, Step] = {}
        self._phase_of_interval: str | None = None
        self._identity: Row = {**manifest.identity_of(test), "generator": generator.name if generator else None}

    @property
    def phase(self) -> str:
        if self.step is None:
            return ""
        return f"{self.step.phase}, round {self.step.round}" if self.step.round > 1 else self.step.phase

    @property
    def temperature(self) -> float | None:
        return max(self.temperatures.values(), default=None)

    def time_left(self) -> list[PhaseCost]:
        return time_left.of_test(self.test, self._phase_of_interval, self.interval)

    def take(self, event: Event) -> Row | None:
        """Take in the journal's next event, and return its row if it is an interval."""
        if isinstance(event, Step) and not event.skipped:
            self.step = event
            # A step's last interval can come after the next has begun.
            self._steps = dict([*self._steps.items(), (event.step, event)][-16:])
        elif isinstance(event, Sample) and event.drive and event.temperature_c is not None:
            self.temperatures[event.drive] = event.temperature_c
        elif isinstance(event, End):
            self.end = event
        elif isinstance(event, Interval) and (step := self._steps.get(event.step)):
            self.interval, self._phase_of_interval = event, step.phase
            return {
                **self._identity,
                **rows.step_columns(step),
                **rows.span_columns(event),
                "status": RUNNING,
                "shortened": self.test.shortened,
                "in_result": False,
                "time": moment(event),
                "temperature_c": self.temperature,
            }
        return None
