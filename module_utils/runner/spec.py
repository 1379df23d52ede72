"""What the controller tells the runner. It speaks of jobs and loops, never of methods."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..devices.layout import Layout
from ..devices.model import Device, Entry
from ..fio import filename
from ..lab_error import LabError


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
    """One test. The jobs were rendered for `path` and `layout`. `process` is the playbook that started it."""

    fio: str
    entry: Entry
    path: str
    layout: Layout
    phases: list[Phase]
    process: str | None = None

    def aimed_at(self, device: Device) -> Spec:
        """The same test on the name that its drive has now, provided that the drive is in the test's format."""
        layout = self.layout
        fits = device.capacity == layout.capacity if layout.is_resized else device.capacity >= layout.capacity
        if not fits or (device.kind == "block" and device.sector_size != layout.sector_size):
            raise LabError(
                f"{device.path} has {device.capacity:,} bytes in sectors of {device.sector_size}, "
                f"so it is not in the format {layout.name!r}"
            )
        old, new = (f"filename={filename.escape(path)}" for path in (self.path, device.path))

        def aim(step: Step) -> Step:
            lines = [new if line == old else line for line in step.job.split("\n")]
            if {line for line in lines if line.startswith("filename=")} != {new}:
                raise LabError(f"the job {step.name} is not aimed at {device.path}")
            return replace(step, job="\n".join(lines))

        phases = [Phase(phase.name, list(map(aim, phase.steps))) for phase in self.phases]
        return replace(self, path=device.path, phases=phases)

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1)

    @classmethod
    def from_json(cls, text: str) -> Spec:
        data = json.loads(text)
        phases = [Phase(phase["name"], [_step(step) for step in phase["steps"]]) for phase in data["phases"]]
        return cls(**{**data, "entry": Entry(**data["entry"]), "layout": Layout(**data["layout"]), "phases": phases})


def _step(data: dict[str, Any]) -> Step:
    until = data["until_steady"]
    return Step(**{**data, "until_steady": UntilSteady(**until) if until else None})
