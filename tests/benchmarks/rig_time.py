"""The time of a whole matrix against a script's, on large indirection units, and under a sawtooth."""

import itertools
import statistics
from dataclasses import replace

from benchmarks import Figure, fresh
from benchmarks.saturation import SPARES, served
from rigs.flash import Flash, Model
from support import noisy
from support.bench import Bench
from support.clockless import Run, large_drive

CAPACITY = 3.84e12
PRECISE = {"precision": "1%", "min": "10s", "max": "10min"}
MATRIX = {
    "method": "matrix",
    "access": ["sequential", "random"],
    "block_sizes": ["4k", "8k", "16k", "128k"],
    "read_pcts": [100, 70, 0],
    "queue_depths": [4, 32],
    "step": PRECISE,
}
ONE_LOAD = {"method": "matrix", "read_pcts": [0], "step": {**PRECISE, "max": "1h"}}
LOADS, SCRIPTS_STEP_S = 48, 65
COLLECTORS = {"greedy": False, "in turn": True}
PERIODS_MIN = (1, 2, 4.5, 8, 15)


def script_s(flash):
    """A fill, two random passes, and a fixed step for each load."""
    model = Model(flash)
    return (model.fill() + model.write(2 * flash.pages)) / flash.speed + LOADS * SCRIPTS_STEP_S


def errors_pct(run):
    return [100 * abs(one.iops / run.truth(one.step.labels) - 1) for one in run.measured]


def matrices(bench, seeds):
    cases = [("greedy", 0.127, noise) for noise in (0, 0.005, 0.01, 0.03)]
    for name, spare, noise in (*cases, ("in turn", 0.127, 0), ("greedy", 0.07, 0), ("greedy", 0.28, 0)):
        flash = large_drive(spare, pages=2**22, takes_oldest=COLLECTORS[name])
        runs = [Run(bench, flash, MATRIX, CAPACITY, noise, seed) for seed in seeds]
        shares, script_min = [100 * run.now() / script_s(flash) for run in runs], script_s(flash) / 60
        parts = ", ".join(f"{phase} {seconds / 60:.1f}" for phase, seconds in runs[0].seconds.items())
        title = f"{LOADS} loads, {name}, spare {spare:.1%}, further noise {noise:.1%}"
        title += f" (minutes: {parts}; the script {script_min:.0f})"
        yield Figure(title, "% of the script's time", shares, target="40%", holds=max(shares) <= 40)
        worst = [max(errors_pct(run)) for run in runs]
        yield Figure("Its worst figure", "% off", worst, target="2%", holds=max(worst) <= 2)


def units(home, bench, seeds, repeats):
    for unit in (16384, 65536):
        for name, takes_oldest in COLLECTORS.items():
            drives = [large_drive(spare, unit=unit, takes_oldest=takes_oldest) for spare in SPARES]
            runs = [Run(bench, flash, ONE_LOAD, CAPACITY, 0.01, seed) for flash in drives for seed in seeds]
            fills, worst = [run.fills_before for run in runs], max(max(errors_pct(run)) for run in runs)
            title = f"Before the first step, units of {unit // 1024} KiB, {name}; the level is within {worst:.1f}%"
            yield Figure(title, "fills", fills, target="4.5, within 5%", holds=max(fills) <= 4.5 and worst <= 5)
        flash = Flash(0.127, pages=16384, unit=unit, speed=4000)
        fills, levels = zip(*(served(home, flash, 1) for _ in range(repeats)), strict=True)
        holds = max(fills) <= 4.5 and all(95 <= one <= 105 for one in levels)
        title = f"The same with real fio; the level is {statistics.median(levels):.1f}% of the truth"
        yield Figure(title, "fills", fills, target="4.5, within 5%", holds=holds)


def sawteeth(bench, seeds):
    for minutes in PERIODS_MIN:
        drives = [replace(large_drive(spare), swing=0.32, period_s=60 * minutes) for spare in SPARES]
        runs = [Run(bench, flash, ONE_LOAD, CAPACITY, 0.02, seed) for flash in drives for seed in seeds]
        written = [run.saturation.drive_writes for run in runs]
        periods = [run.seconds["precondition"] / 60 / minutes for run in runs]
        holds = all(run.saturation.steady for run in runs) and max(written) <= 6
        title = f"Saturated under a sawtooth of {minutes} min, after {min(periods):.1f} to {max(periods):.1f} periods"
        yield Figure(title, "capacities", written, target="6, or 5 periods", holds=holds)
        swings = [run.measured[0].seconds / 60 / minutes for run in runs]
        worst = max(max(errors_pct(run)) for run in runs)
        yield Figure(f"Its step, which is within {worst:.1f}%", "swings", swings, target="2%", holds=worst <= 2)


def errors():
    for kind, ends_by_itself in itertools.product(noisy.KINDS, (False, True)):
        held, empty = noisy.coverage(kind, 1000, ends_by_itself=ends_by_itself)
        title = f"Errors that hold the truth, {kind} noise, {'precise' if ends_by_itself else 'fixed'} steps"
        yield Figure(f"{title}; {empty:.1%} are empty", "%", [100 * held], target="90%", holds=held >= 0.9)


def measure(home, repeats):
    bench, seeds = Bench(fresh(home)), range(1, repeats + 1)
    yield from matrices(bench, seeds)
    yield from units(home, bench, seeds, repeats)
    yield from sawteeth(bench, seeds)
    yield from errors()
