"""Seeing from the plan that a phase has too little time to pass its rule."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils.schema import display
from ...module_utils.schema.spec import Job, StopRule
from ...module_utils.steady_state import RULES, SATURATED
from ..runs.test_record import TestRecord
from .compiling import Recipe

# Bytes a second over SATA, both ports of 24G SAS, and four lanes of PCIe 5.
_FASTEST_LINK = {"ata": 600e6, "scsi": 4.8e9}
_FASTEST_OTHER = 16e9
_MOST_IOPS = 4e6
# Above this rate of lasting writes, it depends on the drive.
_COMMON_SPEED = 500e6


def warnings(test: TestRecord, recipe: Recipe) -> Iterator[str]:
    for phase, compiled in zip(recipe.planned(), recipe.compiled(), strict=True):
        if stop_rule := phase.stop_rule:
            step, jobs = phase.steps[stop_rule.tracked[0].slot], compiled.steps[stop_rule.tracked[0].slot].jobs
            key = (
                "settle.max_duration" if stop_rule.of_one_load else "max_duration" if stop_rule.every else "max_rounds"
            )
            values = step.known_s / step.interval_s / stop_rule.every if stop_rule.every else phase.rounds
            if stop_rule.rule and round(values, 6) < (window := RULES[stop_rule.rule].window):
                unit = "intervals" if stop_rule.every == 1 else "rounds"
                yield f"The campaign's tests[{test.item}] cannot become steady: {key} is under {window} {unit}."
            if SATURATED in stop_rule.until and (
                problem := _shortfall(step.known_s * phase.rounds, jobs[0], stop_rule, recipe)
            ):
                yield f"{test.device} on {test.host}, {test.setup}, {test.case}: {key} {problem}."


def _shortfall(seconds: float, writer: Job, stop_rule: StopRule, recipe: Recipe) -> str | None:
    capacities = stop_rule.fast_drive_writes or stop_rule.min_drive_writes or 0
    needed = capacities * recipe.layout.capacity / seconds
    size = writer.mean_block_size
    fastest = min(_FASTEST_LINK.get(recipe.device.protocol or "", _FASTEST_OTHER), _MOST_IOPS * size)
    ceiling = min(fastest * (100 - (writer.labels.read_pct or 0)) / 100, writer.rate_limit("write"))
    demand = (
        f"writing {capacities:.3g} capacities in {display.duration(seconds)} takes "
        f"{display.decimal_size(needed)}/s of writes, or {needed / size:,.0f} write IOPS"
    )
    if needed > ceiling:
        return f"cannot be enough to saturate it: {demand}, and the limit is {display.decimal_size(ceiling)}/s"
    return f"may be too little to saturate it: {demand}" if needed > _COMMON_SPEED else None
