"""A whole test on the model of a flash drive, without a clock: the product's plan, schedule and trackers."""

import math
import random
import statistics
from collections import Counter
from typing import NamedTuple

from ansible_collections.ssd.lab.plugins.module_utils.runner.schedule import Schedule
from ansible_collections.ssd.lab.plugins.module_utils.schema.events import Ending, Interval, Verdict
from ansible_collections.ssd.lab.plugins.module_utils.schema.spec import Spec, Step
from ansible_collections.ssd.lab.plugins.plugin_utils.methods.precondition import GRADED_PHASE, ZONE_SHARES
from rigs.flash import PAGE, Flash, Model
from support.facts import drive

READ_COST = 0.25
_GLANCES = 30
_PARTS_OF_A_SLICE = 8


def large_drive(spare=0.127, capacity=3.84e12, bytes_per_s=4e9, pages=2**20, **more):
    """Return a model whose pages each stand for an equal part of so large a drive."""
    return Flash(spare, pages=pages, speed=pages * bytes_per_s / capacity, **more)


class Load:
    """One job on a model of which each page stands for `scale` units. The model has no queue, so depth is nothing."""

    def __init__(self, model, flash, scale, labels, zones=None):
        self._model, self._flash, self._zones, self._place = model, flash, zones, 0
        self._is_random, self._writes, self.size = (
            labels.access == "random",
            1 - labels.read_pct / 100,
            labels.block_size,
        )
        units = self.size / flash.unit
        if self._is_random:
            starts = range(0, 64 * labels.align, labels.align)
            units = statistics.fmean(math.ceil((start % flash.unit + self.size) / flash.unit) for start in starts)
        self._run = max(1, round(units)) if scale == 1 else 1
        self._writes_of_a_run = self._run * scale / units
        self._read_time = READ_COST * self.size / flash.unit / scale

    def run_for(self, seconds):
        """Return the IOPS, and the time that it really took."""
        wanted = seconds * self._flash.speed
        if not self._writes:
            return self._flash.speed / self._read_time, seconds
        ios = time = 0.0
        runs = max(1, round(wanted / self._run / 100))
        while time < wanted * 0.97:
            more = runs * self._writes_of_a_run / self._writes
            ios, time = ios + more, time + (spent := self._write(runs) + more * (1 - self._writes) * self._read_time)
            runs = max(1, min(2 * runs, round(runs / spent * min(wanted - time, wanted / _PARTS_OF_A_SLICE))))
        return ios / time * self._flash.speed, time / self._flash.speed

    def figures(self, iops):
        rates = {"iops": iops, "read_iops": iops * (1 - self._writes), "write_iops": iops * self._writes}
        return {**rates, "write_bytes_per_s": iops * self._writes * self.size}

    def _write(self, runs):
        if self._zones:
            return self._model.write(runs * self._run, self._zones)
        first, self._place = self._place, (self._place + runs * self._run) % self._flash.pages
        return self._model.write_runs(runs, self._run, -1 if self._is_random else first)


class Measured(NamedTuple):
    step: Step
    iops: float
    seconds: float
    ending: Ending | None


class Run:
    """`seconds` are by phase, without the numbers of settling. `fills_before` is the time before the first result.

    `noise` is the standard deviation of a second's IOPS, beyond the collector's own.
    """

    def __init__(self, bench, flash, test, capacity=None, noise=0.0, seed=1, **facts):
        capacity = round(capacity or flash.capacity)
        self._flash, self._scale, self._model = flash, capacity / flash.capacity, Model(flash, seed)
        self._noise, self._draw, self._truths = noise, random.Random(seed), {}
        known = {"raw_capacity": round(flash.raw_capacity * self._scale), "indirection_unit": flash.unit}
        bench.change_facts = drive(capacity, sector_size=PAGE, **{**known, **facts})
        definition = bench.plan(test).tests[0].definition
        self.seconds, self.measured, self.verdicts, self.fills_before = Counter(), [], {}, None
        schedule = Schedule(Spec("fio", None, definition.layout, definition.compiled()), self)
        while scheduled := schedule.peek():
            schedule.advance()
            schedule.take(scheduled, *self._run_step(scheduled))

    def now(self):
        return self.seconds.total()

    def write(self, event):
        if isinstance(event, Verdict):
            self.verdicts[event.phase] = event.result

    @property
    def saturation(self):
        return self.verdicts["precondition"].saturation

    def truth(self, labels):
        return true_iops(self._flash, self._scale, labels, self._truths)

    def _run_step(self, scheduled):
        step, tracker, own = scheduled.step, scheduled.tracker, scheduled.step_tracker
        zones = ZONE_SHARES if scheduled.phase == GRADED_PHASE else None
        load = Load(self._model, self._flash, self._scale, step.labels, zones)
        if step.labels.measured and self.fills_before is None:
            self.fills_before = self.now() * self._flash.speed / self._flash.pages
        ramp_s, ios, seconds = load.run_for(step.ramp_s)[1] if step.ramp_s else 0, 0.0, 0.0
        if step.labels.covers_range:
            ios, seconds = self._flash.capacity * self._scale / load.size, self._model.fill() / self._flash.speed
        while not step.labels.covers_range and not any(one and one.is_over for one in (tracker, own)):
            if step.runtime_s is None:
                left_s = (step.jobs[0].most_bytes / load.size - ios) * seconds / ios if ios else 1
                if left_s < step.interval_s / 100:
                    break
                iops, length_s = self._sample(load, min(left_s, step.interval_s / 20))
            elif seconds > step.runtime_s - step.interval_s / 2:
                break
            else:
                iops, length_s = self._run_interval(load, step, tracker, own)
            ios, seconds = ios + iops * length_s, seconds + length_s
        self.seconds[scheduled.phase.partition("-")[0]] += ramp_s + seconds
        ending = own and own.conclude()
        if step.labels.measured:
            self.measured.append(Measured(step, ios / seconds, seconds, ending))
        return load.figures(ios / seconds), seconds

    def _run_interval(self, load, step, tracker, own):
        count = min(_GLANCES, int(step.interval_s)) if tracker else 1
        parts = [self._sample(load, step.interval_s / max(1, count)) for _ in range(max(1, count))]
        seconds = sum(length_s for _, length_s in parts)
        iops = sum(iops * length_s for iops, length_s in parts) / seconds
        for part in parts if count > 1 else ():
            tracker.take_glance(*part)
        if tracker:
            tracker.take_interval(load.figures(iops), seconds, 0)
        if own:
            own.take(Interval(0, step.number, 0, seconds, load.figures(iops)))
        return iops, seconds

    def _sample(self, load, seconds):
        iops, length_s = load.run_for(seconds)
        return iops * self._draw.gauss(1, self._noise / math.sqrt(length_s)), length_s


def true_iops(flash, scale, labels, known):
    """Return a load's lasting level, as its mean over 6 fills' time after 12. `known` keeps those of earlier calls."""
    key = labels.access, labels.block_size, labels.align, labels.read_pct
    if key not in known:
        model = Model(flash, 99)
        load, fill_s = Load(model, flash, scale, labels), flash.pages / flash.speed
        if labels.access == "random" and labels.read_pct < 100:
            model.fill()
            load.run_for(12 * fill_s)
        known[key] = load.run_for(fill_s * (6 if labels.access == "random" else 0.1))[0]
    return known[key]
