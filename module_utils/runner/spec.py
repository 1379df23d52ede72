"""What the controller tells the runner. It speaks of jobs and loops, never of methods."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from ..devices.model import Entry


@dataclass(frozen=True)
class UntilSteady:
    """End a step at the first interval, from `after_s` on, whose window of IOPS passes the rule."""

    rule: str
    after_s: float


@dataclass(frozen=True)
class Step:
    """One fio job. Without `runtime_s` it ends when it has moved its size.

    `labels` are copied to the step's rows. A step with a `skip` reason is recorded and not run.
    `region_bytes` is each thread's part of the device, in a timed sequential step.
    """

    number: int
    name: str
    job: str
    threads: int
    interval_s: float
    mean_block_size: float
    fixed_block_size: bool
    runtime_s: float | None = None
    ramp_s: float = 0.0
    region_bytes: int | None = None
    until_steady: UntilSteady | None = None
    skip: str | None = None
    labels: dict[str, Any] = field(default_factory=dict)

    @property
    def shortest_s(self) -> float:
        """The least time that the step is known to take."""
        return self.ramp_s + (self.until_steady.after_s if self.until_steady else self.runtime_s or 0)


@dataclass(frozen=True)
class Phase:
    name: str
    steps: list[Step]


@dataclass(frozen=True)
class Spec:
    """One test. `path` and `capacity` are what the jobs were rendered for."""

    fio: str
    entry: Entry
    path: str
    capacity: int
    phases: list[Phase]

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1)

    @classmethod
    def from_json(cls, text: str) -> Spec:
        data = json.loads(text)
        phases = [Phase(phase["name"], [_step(step) for step in phase["steps"]]) for phase in data["phases"]]
        return cls(**{**data, "entry": Entry(**data["entry"]), "phases": phases})


def _step(data: dict[str, Any]) -> Step:
    until = data["until_steady"]
    return Step(**{**data, "until_steady": UntilSteady(**until) if until else None})
