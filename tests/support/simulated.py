"""Preconditioning on the model of a flash drive, with the product's own amounts and rule, and no clock."""

import random
from typing import NamedTuple

from ansible_collections.ssd.lab.plugins.module_utils.runner.phase_tracker import FastSaturationTracker
from ansible_collections.ssd.lab.plugins.module_utils.schema.events import SteadyStateResult
from ansible_collections.ssd.lab.plugins.module_utils.schema.layout import Layout
from ansible_collections.ssd.lab.plugins.module_utils.steady_state import MIN_DRIVE_WRITES, SaturationTracker
from ansible_collections.ssd.lab.plugins.module_utils.swings import SwingWatch
from ansible_collections.ssd.lab.plugins.plugin_utils.methods.precondition import (
    GRADED_STEPS,
    ZONE_SHARES,
    GradedAmounts,
)
from rigs.flash import PAGE, Model

MOST_WRITTEN = 12
BRISK = {"interval": "100ms", "max_duration": "3min", "threads": 2, "queue_depth": 4}


class Outcome(NamedTuple):
    """`flash_writes` is in capacities. The levels are shares of the truth: the window's, and that of what follows."""

    verdict: SteadyStateResult
    flash_writes: float
    level: float
    next_level: float


def precondition(flash, raw_factor=1.0, noise=0.0, seed=0, values_a_fill=50, fast=True):
    """`raw_factor` is the inventory's `raw_capacity` over the true one, or None where it has none."""
    draw, model, capacity = random.Random(seed), Model(flash, seed), flash.pages * PAGE
    spare_pct = None if raw_factor is None else 100 * max(0, flash.raw_capacity * raw_factor / capacity - 1)
    amounts = GradedAmounts.from_layout(
        Layout("stock", capacity, PAGE, "none", overprovisioning_of_usable_pct=spare_pct)
    )
    model.fill()
    watch = SwingWatch()
    tracker = FastSaturationTracker(watch, amounts.even, MIN_DRIVE_WRITES) if fast else SaturationTracker(watch)
    for _ in range(GRADED_STEPS if fast else 0):
        count = max(1, round(amounts.graded * flash.pages / GRADED_STEPS))
        tracker.take_fresh(flash.speed * count / model.write(count, ZONE_SHARES) * draw.gauss(1, noise))
    written = 0
    while not tracker.has_passed() and written < MOST_WRITTEN * flash.pages:
        count = time = 0
        while time < flash.pages / values_a_fill:
            count, time = count + 32, time + model.write(32)
        written += count
        watch.series.add(iops := flash.speed * count / time * draw.gauss(1, noise), time)
        tracker.add(iops, written / flash.pages, time)
    verdict, flash_writes, truth = tracker.verdict(), model.flash_writes(), flash.true_iops()
    following = flash.speed * (flash.pages // 20) / model.write(flash.pages // 20)
    return Outcome(verdict, flash_writes, verdict.average / truth, following / truth)


def aim_at(bench, drive, raw_factor=1.0):
    """Give a bench the simulated drive in place of its scratch file."""
    raw = {"raw_capacity": round(drive.flash.raw_capacity * raw_factor)} if raw_factor else {}
    unit = {"indirection_unit": drive.flash.unit} if drive.flash.unit > PAGE else {}
    bench.device = {"name": "flash", "path": drive.path, "destroy_data": True, **raw, **unit}


def only_reading(**precondition):
    """A matrix that writes nothing after its preconditioning, so that the drive's counters stay as they were then."""
    loads = {"read_pcts": [100], "threads": 1, "queue_depths": 1, "step": "200ms", "ramp": 0}
    return {"method": "matrix", **loads, "precondition": {**BRISK, **precondition}}
