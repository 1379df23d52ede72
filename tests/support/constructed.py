"""Runs whose journals are constructed from figures in published reviews. Nothing in them was measured."""

import copy
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from ansible_collections.ssd.lab.plugins.module_utils.runner import journal
from ansible_collections.ssd.lab.plugins.module_utils.runner.phase_tracker import PhaseTracker
from ansible_collections.ssd.lab.plugins.module_utils.schema import events
from ansible_collections.ssd.lab.plugins.module_utils.schema.codec import decode
from ansible_collections.ssd.lab.plugins.module_utils.schema.inspection import Rig
from ansible_collections.ssd.lab.plugins.module_utils.schema.survey import EraseMethod
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis.results import Results
from ansible_collections.ssd.lab.plugins.plugin_utils.config import datasheet
from ansible_collections.ssd.lab.plugins.plugin_utils.planning import manifest_builder, names
from ansible_collections.ssd.lab.plugins.plugin_utils.planning.plan import Plan
from ansible_collections.ssd.lab.plugins.plugin_utils.recording import changes
from ansible_collections.ssd.lab.plugins.plugin_utils.recording.preparation import Preparation
from ansible_collections.ssd.lab.plugins.plugin_utils.report.contents import Contents
from ansible_collections.ssd.lab.plugins.plugin_utils.tables.columns import FIGURES
from support.bench import Bench

LABEL = "Constructed from published figures; nothing was measured."
TEST = {"method": "enterprise", "workloads": ["8k-70-30"], "precondition": {"max_duration": "6h"}}
NIGHTLY = {**TEST, "workloads": ["4k"], "precondition": {"duration": "10min", "min_drive_writes": 0.01}, "step": "1min"}
TAIL = {"p50": 0.9, "p90": 1.4, "p95": 1.7, "p99": 2.5, "p999": 4, "p9999": 6, "p99999": 8, "max": 10, "stddev": 0.4}


@dataclass
class Drive:
    """`level` is its IOPS by format, and `course` their share of that by minute of preconditioning.

    `scaling` is their share by depth. `peak_us` and `sample` add a maximum latency and telemetry to a minute.
    """

    name: str = "drive"
    os: str = "linux"
    level: Callable[[str], float] = lambda _: 100_000
    course: Callable[[float], float] = lambda _: 1
    scaling: Callable[[int], float] = lambda depth: (depth / 256) ** 0.5
    peak_us: Callable[[int], float] = lambda _: 0
    sample: Callable[[int], dict] = lambda _: {"temperature_c": 50, "throttled": False}
    depth_share: float = 1
    cpu_pct: float = 20
    purge: bool = True
    link: str = "8.0 GT/s x4"
    claimed: dict = field(default_factory=dict)
    model: str | None = None
    firmware: str | None = None
    kind: str = "block"
    noise: float = 0.01


def construct(home, *drives, test=TEST, rivals=(), run_id="constructed", began=1.7e9, tags=None, **campaign):
    """Each drive has a host of its own. Return the run."""
    bench, facts = Bench(home), {}
    bench.change_facts = facts.update
    bench.plan({"fill": False, **test}, description=LABEL, **campaign)
    rigs = {f"rig{number}": _rig(facts, drive) for number, drive in enumerate(drives, 1)}
    run = names.run_folder(str(home / "results"), run_id, "")
    manifest = manifest_builder.plan(bench.loaded, rigs, run_id, "none")
    by_host = dict(zip(rigs, drives, strict=True))
    manifest.claims = {host: {one.name: datasheet.Claims(**one.claimed)} for host, one in by_host.items()}
    manifest.tags = tags or {}
    manifest.rivals = datasheet.rivals(list(rivals), "rig")
    plan = Plan.checked(run, manifest, list(rigs))
    plan.create(bench.loaded, "elsewhere 1 1")
    for planned in plan.tests:
        record, drive = planned.record, by_host[planned.record.host]
        erased = {
            "name": drive.name,
            "path": "",
            "method": "any",
            "purge": drive.purge,
            "time": hash(record.id),
            "markers": 1,
        }
        conditions = {drive.name: {"pcie_link": drive.link, "pcie_link_best": "8.0 GT/s x4"}}
        changes.begin(run, record.id, Preparation.of([{"erased": [erased], "conditions": conditions}]))
        run.raw(record).mkdir(parents=True)
        lines = map(journal.line_of, _journal(drive, record, planned.recipe.compiled(), began))
        (run.raw(record) / "journal.jsonl").write_text("".join(lines))
        changes.conclude(run, record.id)
    with run.editing() as stored:
        stored.created = datetime.fromtimestamp(began, UTC)
        for record in stored.tests:
            record.started = stored.created
    return run


def night(home, day, *drives, test=NIGHTLY, **more):
    return construct(home, *drives, test=test, run_id=f"night-{day}", began=1.7e9 + day * 86_400, **more)


def contents(*runs):
    return Contents.of(Results.read(list(runs)))


def _rig(facts, drive):
    rig = copy.deepcopy(facts)
    rig["platform"]["os"] = drive.os
    device = rig["devices"][drive.name] = rig["devices"].pop("scratch")
    rig["places"] = {}
    device["entry"].update(name=drive.name, file=None, size=None, serial="S")
    device["found"].update(kind=drive.kind, capacity=320 * 10**9, protocol="nvme", model=drive.model or drive.name)
    device["found"].update(firmware=drive.firmware)
    shape = {"capacity": 320 * 10**9, "sectors": {"size": 512}, "write_cache": None}
    erases = [vars(EraseMethod("nvme-format-user"))]
    device["survey"].update(shape=shape, original=shape, full_capacity=320 * 10**9, erase_methods=erases)
    return decode(Rig, rig)


def _figures(drive, labels, iops, peak_us=0):
    mean_us = labels.threads * labels.queue_depth * drive.depth_share / iops * 1e6
    mix = (part.split("/") for part in (labels.size_mix or f"{labels.block_size}/100").split(":"))
    rate = iops * sum(int(size) * int(share) for size, share in mix) / 100
    return {
        **dict.fromkeys(FIGURES),
        **{f"lat_{name}_us": mean_us * times for name, times in TAIL.items()},
        "iops": iops,
        "bytes_per_s": rate,
        "lat_mean_us": mean_us,
        "lat_max_us": max(peak_us, mean_us * 10),
        **{
            f"write_{name}": value * (1 - labels.read_pct / 100)
            for name, value in (("iops", iops), ("bytes_per_s", rate))
        },
    }


def _journal(drive, test, phases, began):
    now, minute, noise = began, 0, random.Random(test.id)
    for phase in phases:
        tracker = phase.stop_rule and PhaseTracker(phase, phase.stop_rule, test.layout.capacity)
        for step in phase.steps:
            labels, began = step.labels, now
            yield events.Step(now, step.number, phase.name, 1, step.slot, labels, ramp_s=0.0)
            level = drive.level(test.format) * drive.scaling(labels.threads * labels.queue_depth)
            for index in range(max(1, round(step.runtime_s / 60))):
                now, minute = now + 60, minute + 1
                iops = level * (drive.course(index) * noise.uniform(1 - drive.noise, 1 + drive.noise) if tracker else 1)
                figures = _figures(drive, labels, iops, drive.peak_us(minute))
                value = tracker.take_interval(figures, 60, 0) if tracker and not tracker.is_over else None
                yield events.Interval(now, step.number, now - began, 60.0, figures, value)
                yield events.Sample(now, drive.name, 60, **drive.sample(minute))
            took_s, figures = now - began, _figures(drive, labels, level)
            yield events.Point(now, step.number, "ok", [], took_s, took_s, figures, drive.cpu_pct, waited_ms=1)
        if tracker:
            yield events.Verdict(now, phase.name, tracker.result())
    yield events.End(now, "ok")
