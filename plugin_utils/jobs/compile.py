"""From one test of a campaign to the phases and jobs that the runner executes."""

from __future__ import annotations

import hashlib
from dataclasses import asdict, dataclass

from ...module_utils.devices.layout import Layout
from ...module_utils.devices.model import Device
from ...module_utils.lab_error import LabError
from ...module_utils.runner.spec import Phase, Step
from ..campaigns.load import DEFAULT_TEMPLATE, Loaded
from ..campaigns.workloads import Workload
from ..methods import steps
from ..methods.base import Method
from ..methods.steps import PlannedPhase, PlannedStep
from . import options, render, required


@dataclass(frozen=True)
class Recipe:
    """One workload of `tests[item]`, on one device in one format. Steps take their seeds from `seed`."""

    loaded: Loaded
    item: int
    workload_name: str
    device: Device
    layout: Layout
    engine: str
    seed: str

    @property
    def method(self) -> Method:
        return self.loaded.campaign.tests[self.item]

    @property
    def workload(self) -> Workload:
        return self.loaded.campaign.all_workloads()[self.workload_name]

    def planned(self) -> list[PlannedPhase]:
        round_up = self.method.small_blocks == "round_up"
        phases = [
            PlannedPhase(phase.name, [steps.fit(step, self.layout, round_up=round_up) for step in phase.steps])
            for phase in self.method.phases(self.workload, self.layout, on_file=self.device.kind == "file")
        ]
        try:
            for phase in phases:
                for step in phase.steps:
                    steps.check_room(step, self.layout)
        except ValueError as error:
            where = f"tests[{self.item}]: workload {self.workload_name!r} in format {self.layout.name!r}"
            raise LabError(f"{self.loaded.source}: {where}: {error}") from None
        return phases

    def compiled(self) -> list[Phase]:
        phases = []
        count = 0
        for phase in self.planned():
            numbered = enumerate(phase.steps, count + 1)
            phases.append(Phase(phase.name, [self._step(number, phase.name, step) for number, step in numbered]))
            count += len(phase.steps)
        return phases

    def _step(self, number: int, phase: str, step: PlannedStep) -> Step:
        name = f"{number:03}-{phase}-{step.threads}t{step.queue_depth}q"
        seed = int.from_bytes(hashlib.sha256(f"{self.seed}/{number}".encode()).digest()[:4]) >> 1
        is_fixed = len(step.sizes) == 1
        continues = step.access == "sequential" and step.runtime_s is not None
        return Step(
            number=number,
            name=name,
            job=self._job(name, phase, step, seed),
            threads=step.threads,
            interval_s=step.interval_s,
            mean_block_size=sum(size * share for size, share in step.sizes.items()) / 100,
            fixed_block_size=is_fixed,
            runtime_s=step.runtime_s,
            ramp_s=step.ramp_s,
            region_bytes=required.region_bytes(step, self.layout.capacity) if continues else None,
            until_steady=step.until_steady,
            skip=step.skip,
            labels={
                "round": 1,
                "threads": step.threads,
                "queue_depth": step.queue_depth,
                "block_size": max(step.sizes) if is_fixed else None,
                "size_mix": None if is_fixed else required.size_mix(step.sizes),
                "read_pct": step.read_pct,
                "access": step.access,
                "align": step.align if step.access == "random" else None,
                "seed": seed,
                "covers_device": step.runtime_s is None,
                "note": step.note,
            },
        )

    def _job(self, name: str, phase: str, step: PlannedStep, seed: int) -> str:
        method = self.method
        shortened = " (shortened)" if method.is_shortened() else ""
        # A fill is the same whatever the workload, and must reach every block.
        is_fill = step.runtime_s is None
        own = {} if is_fill else self.workload.fio_options
        context = {
            "title": f"ssdlab: {method.method}{shortened}, workload {self.workload_name}, format {self.layout.name}",
            "phase": phase,
            "workload": self.workload_name,
            "format": self.layout.name,
            "step": asdict(step),
            "data": method.data,
            "options": {**method.fio_options, **own},
        }
        fixed = required.options(step, self.device.path, self.layout.capacity, self.engine, seed)
        try:
            job = render.job(self.loaded.templates[method.job_template or DEFAULT_TEMPLATE], name, fixed, context)
        except ValueError as error:
            raise LabError(f"{self.loaded.source}: job_template {method.job_template}: {error}") from None
        return options.pinned(job, self.device.cpus)
