"""Runs whose journals are constructed from figures in published reviews. Nothing in them was measured."""

import copy
import json
import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from ansible_collections.ssd.lab.plugins.module_utils.fio.metrics import RESPONSE_COLUMNS
from ansible_collections.ssd.lab.plugins.module_utils.runner import journal
from ansible_collections.ssd.lab.plugins.module_utils.runner.phase_tracker import PhaseTracker
from ansible_collections.ssd.lab.plugins.module_utils.schema import events
from ansible_collections.ssd.lab.plugins.module_utils.schema.codec import decode
from ansible_collections.ssd.lab.plugins.module_utils.schema.inspection import Rig
from ansible_collections.ssd.lab.plugins.module_utils.schema.survey import EraseMethod
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis.results import Results
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import datasheet
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import expand, names
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.plan import Plan
from ansible_collections.ssd.lab.plugins.plugin_utils.report.contents import Contents
from ansible_collections.ssd.lab.plugins.plugin_utils.results import recording
from ansible_collections.ssd.lab.plugins.plugin_utils.results.columns import FIGURES
from ansible_collections.ssd.lab.plugins.plugin_utils.results.recording import Preparation
from support.bench import Bench

LABEL = "Constructed from published figures; nothing was measured."
TEST = {"method": "enterprise", "workloads": ["8k-70-30"], "precondition": {"max_duration": "6h"}}
NIGHTLY = {**TEST, "workloads": ["4k"], "precondition": {"duration": "10min", "min_drive_writes": 0.01}, "step": "1min"}
TAIL = {"p50": 0.9, "p90": 1.4, "p95": 1.7, "p99": 2.5, "p999": 4, "p9999": 6, "p99999": 8, "max": 10, "stddev": 0.4}
# How long a step lasts that ends by size.
UNTIMED_S = 720


@dataclass
class Drive:
    """`level` is its IOPS by format, and `course` their share of that by minute of preconditioning.

    `scaling` is their share by depth. `peak_us` and `sample` add a maximum latency and telemetry to a minute.
    `noise` is that of judged phases, and `step_noise` that of the others. Each measured step has intervals of
    `interval_s`, and no I/O in those of its `outage`.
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
    serial: str | None = None
    kind: str = "block"
    noise: float = 0.01
    step_noise: float = 0
    unit: int | None = None
    interval_s: int = 60
    outage: range = range(0)


def plan(home, *drives, test=TEST, rivals=(), run_id="constructed", tags=None, first_host=1, **campaign):
    """Each drive has a host of its own. `test` is one of the campaign's tests, or a list of them.

    Return the plan and its campaign.
    """
    bench, facts = Bench(home), {}
    bench.change_facts = facts.update
    bench.plan(*(test if isinstance(test, list) else [{"fill": False, **test}]), description=LABEL, **campaign)
    rigs = {f"rig{number}": _rig(facts, drive) for number, drive in enumerate(drives, first_host)}
    run = names.run_folder(str(home / "results"), run_id, "")
    manifest = expand.build_manifest(bench.loaded, rigs, run_id, "none")
    by_host = zip(rigs, drives, strict=True)
    manifest.claims = {host: {one.name: datasheet.Datasheet(**one.claimed)} for host, one in by_host}
    manifest.tags = tags or {}
    manifest.rivals = datasheet.rivals(list(rivals), "rig")
    return Plan.checked(run, manifest, list(rigs)), bench.loaded


def construct(home, *drives, began=1.7e9, **more):
    """Return the run of such a `plan`."""
    whole, loaded = plan(home, *drives, **more)
    run, by_host = whole.run, dict(zip(whole.hosts, drives, strict=True))
    whole.create(loaded, "elsewhere 1 1")
    for planned in whole.tests:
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
        recording.begin(run, record.id, Preparation.from_results([{"erased": [erased], "conditions": conditions}]))
        run.raw(record).mkdir(parents=True)
        lines = map(journal.line_of, list_events(drive, record, planned.definition.compiled(), began, run.raw(record)))
        with (run.raw(record) / "journal.jsonl").open("w") as stream:
            stream.writelines(lines)
        recording.conclude(run, record.id)
    with run.editing() as stored:
        stored.created = datetime.fromtimestamp(began, UTC)
        for record in stored.tests:
            record.started = stored.created
    return run


def night(home, day, *drives, test=NIGHTLY, **more):
    return construct(home, *drives, test=test, run_id=f"night-{day}", began=1.7e9 + day * 86_400, **more)


def contents(*runs):
    return Contents.from_results(Results.read(list(runs)))


def _rig(facts, drive):
    rig = copy.deepcopy(facts)
    rig["platform"]["os"] = drive.os
    device = rig["devices"][drive.name] = rig["devices"].pop("scratch")
    rig["places"] = {}
    device["entry"].update(name=drive.name, file=None, size=None, serial="S")
    device["found"].update(kind=drive.kind, capacity=320 * 10**9, protocol="nvme", model=drive.model or drive.name)
    device["found"].update(firmware=drive.firmware, serial=drive.serial)
    shape = {"capacity": 320 * 10**9, "sectors": {"size": 512}, "write_cache": None}
    erases = [vars(EraseMethod("nvme-format-user"))]
    device["survey"].update(shape=shape, original=shape, full_capacity=320 * 10**9, erase_methods=erases)
    device["survey"]["indirection_unit"] = drive.unit
    return decode(Rig, rig)


def _figures(drive, labels, iops, peak_us=0):
    mean_us = labels.threads * labels.queue_depth * drive.depth_share / iops * 1e6
    mix = (part.split("/") for part in (labels.size_mix or f"{labels.block_size}/100").split(":"))
    rate = iops * sum(int(size) * int(share) for size, share in mix) / 100
    found = {
        **dict.fromkeys(FIGURES),
        **{f"lat_{name}_us": mean_us * times for name, times in TAIL.items()},
        "iops": iops,
        "bytes_per_s": rate,
        "lat_mean_us": mean_us,
        "lat_max_us": max(peak_us, mean_us * 10),
        **{
            f"write_{name}": value * (0 if labels.read_pct is None else 1 - labels.read_pct / 100)
            for name, value in (("iops", iops), ("bytes_per_s", rate))
        },
    }
    # A constructed drive never stalls.
    return {**found, **{column: found[name] for name, column in RESPONSE_COLUMNS.items() if labels.has_schedule}}


def _steps(phase, trackers, peaks):
    """Yield the steps that a runner would take. It reads `trackers` and `peaks` as the steps fill them."""
    if phase.choice:
        yield phase.steps[trackers[phase.choice.phase].choose(phase.choice)]
        return
    for number in range(1, phase.rounds + 1):
        if phase.name in trackers and trackers[phase.name].excludes(number):
            return
        for step in phase.steps:
            paced = step.at_shares_of(peaks[step.peak_step]) if step.peak_step else step
            yield paced.in_round(number, len(phase.steps))


def _rates(drive, step, level):
    """Return each job's IOPS by its name. A job gets its share of the depth, or its rate if that is lower."""
    depths = [job.labels.threads * job.labels.queue_depth for job in step.jobs]
    whole = level * drive.scaling(sum(depths))
    return {
        job.name: min(whole * (depth / sum(depths)), job.labels.offered_iops or math.inf)
        for job, depth in zip(step.jobs, depths, strict=True)
    }


def _of_step(drive, step, rates, share=1, peak_us=0):
    """Return the figures of a step, and those of its jobs if it has several."""
    each = {job.name: _figures(drive, job.labels, rates[job.name] * share, peak_us) for job in step.jobs}
    if not step.labels_by_job:
        return each[None], None
    total = dict(max(each.values(), key=lambda figures: figures["lat_mean_us"]))
    for name in ("iops", "bytes_per_s", "write_iops", "write_bytes_per_s"):
        total[name] = sum(figures[name] for figures in each.values())
    return total, {name: events.JobFigures(figures, cpu_pct=drive.cpu_pct) for name, figures in each.items()}


def _without_io(figures):
    return {name: None if name.endswith("_us") else value and 0.0 for name, value in figures.items()}


def _write_histogram(folder, step, figures):
    """Write as much of fio's output as a histogram is made of."""
    bins = {round(figures["lat_mean_us"] * 1000 * times): round(1000 / times**2) for times in TAIL.values()}
    none = {"N": 0, "mean": 0, "stddev": 0, "max": 0, "percentile": {}}
    some = {**none, "N": sum(bins.values()), "max": max(bins), "bins": bins}
    job = {side: {"total_ios": 0, "lat_ns": some if side == "write" else none} for side in ("read", "write", "trim")}
    (folder / f"{step.name}.json").write_text(json.dumps({"fio version": "fio-3.33", "jobs": [job]}, indent=1))


def list_events(drive, test, phases, began, folder):
    now, minute, noise, trackers, peaks = began, 0, random.Random(test.id), {}, {}
    for phase in phases:
        if tracker := phase.stop_rule and PhaseTracker(phase, phase.stop_rule, test.layout.capacity):
            trackers[phase.name] = tracker
        by_interval = tracker and tracker.by_interval
        for step in _steps(phase, trackers, peaks):
            began, rates = now, _rates(drive, step, drive.level(test.format))
            place = (step.number, phase.name, step.round, step.slot)
            yield events.StepStart(now, *place, step.labels, ramp_s=0.0, jobs=step.labels_by_job)
            seconds, outage = (drive.interval_s, drive.outage) if step.labels.measured else (60, range(0))
            for index in range(max(1, round((step.runtime_s or UNTIMED_S) / seconds))):
                is_sampled = (index + 1) * seconds % 10 == 0
                now, minute = now + seconds, minute + ((index + 1) * seconds % 60 == 0)
                share = drive.course(index) * noise.uniform(1 - drive.noise, 1 + drive.noise) if tracker else 1
                if drive.step_noise and not tracker:
                    share = noise.uniform(1 - drive.step_noise, 1 + drive.step_noise)
                stalled_us = len(outage) * seconds * 1e6 * (index == outage.stop)
                figures, jobs = _of_step(drive, step, rates, share, drive.peak_us(minute) + stalled_us)
                figures = _without_io(figures) if index in outage else figures
                value = tracker.take_interval(figures, 60, 0) if by_interval and not tracker.is_over else None
                yield events.Interval(now, step.number, now - began, float(seconds), figures, value, jobs=jobs)
                if is_sampled:
                    yield events.Sample(now, drive.name, max(10, seconds), **drive.sample(minute))
            took_s, (figures, jobs) = now - began, _of_step(drive, step, rates, peak_us=len(outage) * seconds * 1e6)
            peaks[step.number] = list(rates.values())
            if tracker:
                tracker.take_point(step, figures, took_s)
            if phase.name.startswith("histogram"):
                _write_histogram(folder, step, figures)
            yield events.Point(now, step.number, "ok", [], took_s, took_s, figures, drive.cpu_pct, 1, jobs=jobs)
        if tracker:
            yield events.Verdict(now, phase.name, tracker.result())
    yield events.End(now, "ok")
