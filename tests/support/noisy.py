"""Seeded series of IOPS whose true mean is known, a value a second."""

import itertools
import math
import random

from ansible_collections.ssd.lab.plugins.module_utils.precision import ExpectedSwings, PrecisionWatch, estimate_mean
from ansible_collections.ssd.lab.plugins.module_utils.schema.labels import Labels
from ansible_collections.ssd.lab.plugins.module_utils.schema.spec import Precision
from ansible_collections.ssd.lab.plugins.module_utils.series import Series
from ansible_collections.ssd.lab.plugins.module_utils.swings import SwingWatch

TRUTH = 1000.0
WRITER = Labels(1, 1, 0, "random", 1)
KINDS = ("white", "correlated", "sawtooth")


def correlated(draw, deviation, memory=0.0, white=0.0):
    """Each value keeps the share `memory` of the last one's stray, and has further `white` noise of its own."""
    stray = draw.gauss(0, deviation)
    while True:
        stray = memory * stray + draw.gauss(0, deviation * math.sqrt(1 - memory**2))
        yield TRUTH * (1 + stray + draw.gauss(0, white))


# The integral of each shape over the phase, which is 0 again after a whole swing.
SHAPES = {
    "rising": lambda phase: phase**2 - phase,
    "falling": lambda phase: phase - phase**2,
    "square": lambda phase: min(phase, 1 - phase),
    "sine": lambda phase: (1 - math.cos(2 * math.pi * phase)) / (2 * math.pi),
    "dips": lambda phase: max(-phase, (phase - 1) * 0.15 / 0.85),
}


def swinging(draw, period, swing, white=0.0, shape="rising", unevenness=0.0):
    """Each swing is longer or shorter than the `period` by up to the share `unevenness`."""
    integral, time, length = SHAPES[shape], draw.random() * period, period
    while True:
        before = length * integral(time / length)
        if (time := time + 1) >= length:
            time, length = time - length, period * (1 + draw.uniform(-unevenness, unevenness))
        yield TRUTH * (1 + swing * (length * integral(time / length) - before) + draw.gauss(0, white))


def take(values, count):
    return list(itertools.islice(values, count))


def precondition(values, seconds):
    """Return what so many of the values make a load of writes expect."""
    watch = SwingWatch()
    for value in take(values, seconds):
        watch.series.add(value, 1)
    return ExpectedSwings.for_load(watch.swings, [WRITER], 1, 1)


def measure(values, expected=None, seconds=None, most_s=600):
    """Return the series of a step and its estimate. Without `seconds`, it ends by a precision of 1%."""
    series, watch = Series(), PrecisionWatch(Precision(0.01, 10))
    for value in itertools.islice(values, seconds or most_s):
        series.add(value, 1)
        if not seconds and watch.is_due(series) and watch.take(estimate_mean(series, expected), series.seconds):
            return series, watch.estimate
    return series, estimate_mean(series, expected)


def holds_the_truth(kind, seed, *, ends_by_itself):
    """Draw a drive and a step, and tell whether the truth is within the error. None is for an error that is empty."""
    draw, expected = random.Random(f"{kind}/{seed}"), None
    if kind == "sawtooth":
        period = draw.uniform(5, 150)
        values = swinging(draw, period, draw.uniform(0.05, 0.35), draw.uniform(0, 0.03), draw.choice(list(SHAPES)))
        expected = precondition(values, round(6 * period))
    else:
        values = correlated(draw, draw.uniform(0.002, 0.04), draw.uniform(0.3, 0.95) if kind == "correlated" else 0)
    series, estimate = measure(values, expected, None if ends_by_itself else draw.choice([10, 20, 30, 60, 120, 300]))
    mean = series.mean(0, series.seconds)
    return None if estimate.error is None else abs(mean - TRUTH) <= estimate.error * mean


def coverage(kind, seeds, *, ends_by_itself):
    """Return the share of the stated errors that hold the truth, and the share of the steps that have none."""
    found = [holds_the_truth(kind, seed, ends_by_itself=ends_by_itself) for seed in range(seeds)]
    return found.count(True) / (seeds - found.count(None)), found.count(None) / seeds
