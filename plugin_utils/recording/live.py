"""Following a journal as it grows: where the test stands, and provisional rows of its intervals."""

from __future__ import annotations

from ...module_utils.runner.journal import Record
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from ..runs.volumes import Generator
from ..tables.columns import RUNNING, Row
from ..tables.rows import moment


class Live:
    """`step` and `interval` are the latest, and `temperatures` each drive's."""

    def __init__(self, manifest: Manifest, test: TestRecord, generator: Generator | None) -> None:
        self.test = test
        self.step: Record | None = None
        self.interval: Record | None = None
        self.end: Record | None = None
        self.temperatures: dict[str, float] = {}
        self._steps: dict[int, Record] = {}
        self._identity = {**manifest.identity_of(test), "generator": generator and generator.name}

    @property
    def phase(self) -> str:
        return self.step["phase"] + f", round {self.step['round']}" * (self.step["round"] > 1) if self.step else ""

    @property
    def temperature(self) -> float | None:
        return max(self.temperatures.values(), default=None)

    def take(self, record: Record) -> Row | None:
        if record["kind"] == "step" and "lateness_ms" in record:  # Steps that are skipped have none.
            self.step = record
            # A step's last interval can come after the next has begun.
            self._steps = dict([*self._steps.items(), (record["step"], record)][-16:])
        elif record["kind"] == "telemetry" and "temperature_c" in record:
            self.temperatures[record["drive"]] = record["temperature_c"]
        elif record["kind"] == "end":
            self.end = record
        elif record["kind"] == "interval" and (step := self._steps.get(record["step"])):
            self.interval = {**record, "phase": step["phase"]}
            return {
                **self._identity,
                **step["labels"],
                **{key: step[key] for key in ("phase", "round", "step")},
                **{key: record[key] for key in ("elapsed_s", "duration_s")},
                **record["figures"],
                "status": RUNNING,
                "shortened": self.test.shortened,
                "in_result": False,
                "time": moment(record),
                "temperature_c": self.temperature,
            }
        return None
