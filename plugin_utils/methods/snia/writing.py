"""The tests that write to the purged drive at once: write saturation, host idle recovery and cross stimulus."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from pydantic import Field

from ....module_utils.schema.spec import StopRule, Tracked
from ....module_utils.steady_state import RULES
from ...jobs.steps import PlannedPhase
from ...jobs.workloads import Depth, Threads, Workload
from ...validation.models import Name, Some
from ..base import Distinct, DriveWrites, Span, Subject, after
from .base import Count, ProfileLoad, Rounds, Snia

_IOPS = [Tracked("IOPS")]
# The implementations end write saturation after 24 h or after 6 h.
_SHORTEST_CAP_S = 6 * 3600
_ENDINGS = {"written": ["written"], "steady": ["steady"], "saturated": ["saturated"], "time": []}


class Wsat(ProfileLoad):
    """SNIA's write saturation test.

    One interval in each `round` is judged.
    """

    workloads: Some[Name] = Field(default_factory=lambda: ["4k-write"])
    interval: Span = 60.0
    round: Span = after("interval", lambda interval: 31 * interval)
    max_duration: Span = after("interval", lambda interval: 1440 * interval)
    drive_writes: DriveWrites = 4.0
    until: Literal["written", "steady", "saturated", "time"] = "written"
    rule: Literal["snia", "band"] = "snia"

    def is_shortened(self) -> bool:
        usual = self.specified()
        is_less = self.interval < usual.interval or self.drive_writes < usual.drive_writes
        return is_less or self.max_duration < _SHORTEST_CAP_S

    def phases(self, subject: Subject) -> list[PlannedPhase]:
        step = self.timed(_writing(subject), self.threads, self.queue_depth, self.max_duration)
        stop_rule = StopRule(
            rule=self.rule,
            tracked=_IOPS,
            every=max(1, round(self.round / self.interval)),
            min_drive_writes=subject.drive_writes_needed(self.min_drive_writes),
            drive_writes=self.drive_writes,
            until=_ENDINGS[self.until],
            # A drive that writes its capacities sooner would be left without a verdict.
            after_values=RULES[self.rule].window,
        )
        return [PlannedPhase("measure", [replace(step, interval_s=self.interval)], stop_rule=stop_rule)]


class Hir(ProfileLoad, Rounds):
    workloads: Some[Name] = Field(default_factory=lambda: ["4k-write"])
    step: Span = 5.0
    bursts: Count = 360
    round: Span = Field(default_factory=lambda data: data["bursts"] * data["step"])
    idles: Distinct[Span] = after("step", lambda step: [round(step * times, 3) for times in (1, 2, 3, 5, 10)])

    def phases(self, subject: Subject) -> list[PlannedPhase]:
        load = (_writing(subject), self.threads, self.queue_depth)
        warming = replace(self.timed(*load, self.round), measured=False)
        burst, baseline = (
            replace(self.timed(*load, self.step * count), interval_s=self.step) for count in (1, self.bursts)
        )
        phases = [self.rounds("precondition", [warming], _IOPS, subject)]
        for idle in self.idles:
            phases.append(PlannedPhase(f"idle-{idle:.10g}s", [replace(burst, idle_after_s=idle)], self.bursts))
            phases.append(PlannedPhase(f"baseline-{idle:.10g}s", [baseline]))
        return phases


class Xsr(Snia):
    threads: Threads = 1
    queue_depth: Depth = 32
    sequential_duration: Span = 8 * 3600.0
    random_duration: Span = after("sequential_duration", lambda duration: max(0.1, duration * 6 / 8))

    def cases(self) -> list[str]:
        return ["sequential-random-sequential"]

    def phases(self, subject: Subject) -> list[PlannedPhase]:
        segments = {
            "sequential-1": ("sequential", "1024k", self.sequential_duration),
            "random": ("random", "8k", self.random_duration),
            "sequential-2": ("sequential", "1024k", self.sequential_duration),
        }
        stop_rule = StopRule(None, _IOPS, every=1, min_drive_writes=subject.drive_writes_needed(self.min_drive_writes))
        phases = []
        for name, (access, size, seconds) in segments.items():
            workload = Workload.model_validate({"name": name, "read_pct": 0, "block_size": size, "access": access})
            step = self.timed(workload, self.threads, self.queue_depth, seconds)
            phases.append(PlannedPhase(name, [step], stop_rule=stop_rule))
        return phases


def _writing(subject: Subject) -> Workload:
    """Return the test's workload, with writes in place of reads if it only reads.

    A workload of only reads would never get the drive anywhere.
    """
    workload = subject.workload
    return workload.model_copy(update={"read_pct": 0}) if workload.read_share == 100 else workload
