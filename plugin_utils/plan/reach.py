"""Whether a campaign's threads can reach a drive's claimed figures on its host.

The host's speed is that of fio's null engine, which leaves out all of the kernel's work. So a figure that is out of
reach here cannot be measured, and one that is within reach may still be too much.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...module_utils.schema import display
from ...module_utils.schema.cpus import parse_list
from ...module_utils.schema.inspection import ThreadSpeed
from ...module_utils.schema.spec import Step
from ..campaign.datasheet import Datasheet
from ..results.datasheet_figures import DatasheetFigure, rated_by
from ..results.load import Load, Position
from ..results.metrics import BANDWIDTH, IOPS
from .plan import Plan, PlannedTest


class _Reach(NamedTuple):
    """The `most` that a step's `threads` can do on so many `cpus`, in the unit of a figure."""

    most: float
    threads: int
    cpus: float


def _speeds(datasheet: Datasheet) -> dict[str, DatasheetFigure]:
    return {key: figure for key, figure in rated_by(datasheet).items() if figure.metric in (IOPS, BANDWIDTH)}


def claims_speed(datasheet: Datasheet) -> bool:
    return any(getattr(datasheet, key) for key in _speeds(datasheet))


def warn_of_claims(plan: Plan) -> Iterator[str]:
    """Yield a warning for each claimed figure that is measured, if none of the steps that measure it can reach it."""
    for (host, name), tests in plan.tests_by_drive().items():
        datasheet, speed = plan.manifest.claims.get(host, {}).get(name), plan.manifest.hosts[host].fio.thread_speed
        if datasheet is None or speed is None:
            continue
        cpus = {test.record.id: _count_cpus(plan, test, speed) for test in tests if not test.record.volume}
        for key, figure in _speeds(datasheet).items():
            if claimed := getattr(datasheet, key):
                reaches = (
                    _reach(step, figure, speed, cpus[test.record.id])
                    for test in tests
                    if test.record.id in cpus
                    for step in _steps_for(figure, test)
                )
                if (best := max(reaches, default=None)) and best.most < claimed:
                    yield f"Out of reach: {name} on {host} claims a {key} of {_describe(figure, claimed, best)}"


def _count_cpus(plan: Plan, test: PlannedTest, speed: ThreadSpeed) -> float:
    """Return the CPUs that a test can count on. Drives that run together have an equal part of the host each."""
    manifest, record = plan.manifest, test.record
    if given := manifest.device_of(record).entry.cpus:
        return len(parse_list(given))
    together = next(len(batch) for batch in plan.batches(record.host) if any(one is record for one in batch))
    return float(speed.cpus or manifest.hosts[record.host].platform["cpu_threads"] or 1) / together


def _steps_for(figure: DatasheetFigure, test: PlannedTest) -> Iterator[Step]:
    for phase in test.definition.compiled():
        for step in (step for step in phase.steps if step.labels.measured and not step.skip and len(step.jobs) == 1):
            workload = step.labels.workload or test.record.workload
            position = Position(test.record.method, workload, phase.name, None, step.labels.cell)
            if figure.fits(position, Load.from_labels(vars(step.labels))):
                yield step


def _reach(step: Step, figure: DatasheetFigure, speed: ThreadSpeed, cpus: float) -> _Reach:
    """A thread is limited by the number of its I/Os, and by the new data that it makes for its writes."""
    size, iops = step.jobs[0].mean_block_size, speed.iops
    written = size * (100 - (step.labels.read_pct or 0)) / 100
    if written and step.job_file.options.get("refill_buffers", "0") != "0":
        iops = min(iops, speed.new_bytes_per_s / written)
    return _Reach(iops * min(step.threads, cpus) * (size if figure.metric is BANDWIDTH else 1), step.threads, cpus)


def _describe(figure: DatasheetFigure, claimed: float, best: _Reach) -> str:
    wanted, most = (
        f"{display.decimal_size(value)}/s" if figure.metric is BANDWIDTH else f"{value:,.0f} IOPS"
        for value in (claimed, best.most)
    )
    threads, remedy = display.count(best.threads, "thread"), "Give the test more threads."
    if best.cpus <= best.threads:
        threads += f" on {best.cpus:.3g} of the host's CPUs"
        remedy = "It needs more CPUs, or faster ones."
    return f"{wanted}, and {threads} can do at most {most} even with fio's null engine. {remedy}"
