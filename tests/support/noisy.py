"""Seeded series of IOPS whose true mean is known, a value a second."""

import itertools
import math

TRUTH = 1000.0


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
