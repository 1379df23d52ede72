"""Saturation of series that swing."""

import itertools
import json
import math
import random

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.steady_state import first_saturated
from support import REPO, noisy
from support.noisy import TRUTH


def curve(period, values_a_capacity, level=lambda _: 1, capacities=12, seed=0, **shape):
    """A plateau, and then swings around a `level` that follows the capacities written."""
    swings, values, written = noisy.swinging(random.Random(seed), period, 0.32, 0.01, **shape), [], [0.0]
    while written[-1] < capacities:
        values.append(1.25 * TRUTH if written[-1] < 0.6 else next(swings) * level(written[-1]))
        written.append(written[-1] + values[-1] / TRUTH / values_a_capacity)
    return values, written[1:]


def test_the_shape_of_a_real_drives_sawtooth():
    case = json.loads((REPO / "tests/cases/sawtooth.json").read_text())
    verdict = first_saturated(case["values"], case["drive_writes"])
    assert (verdict.steady, verdict.drive_writes < 5) == (True, True)
    assert (verdict.average, verdict.swings.period_s) == pytest.approx((1598, 4.5), rel=0.01)


@pytest.mark.parametrize(
    ("period", "shape"), [*itertools.product([2, 3, 4.5, 7, 10, 15], noisy.SHAPES), (40, "rising"), (40, "sine")]
)
def test_a_level_mean_passes_within_six_capacities_or_five_periods(period, shape):
    verdict = first_saturated(*curve(period, 10, capacities=25, shape=shape))
    assert (verdict.steady, verdict.average) == (True, pytest.approx(TRUTH, rel=0.02))
    assert verdict.drive_writes <= 6 or verdict.window_end <= 5 * period


@pytest.mark.parametrize("seed", range(3))
def test_swings_of_changing_length_pass_too(seed):
    verdict = first_saturated(*curve(20, 60, seed=seed, unevenness=0.4))
    assert (verdict.steady, verdict.average) == (True, pytest.approx(TRUTH, rel=0.02))
    assert verdict.drive_writes <= 6


@pytest.mark.parametrize(("period", "values_a_capacity", "unevenness"), [(4.5, 10, 0), (15, 10, 0), (20, 60, 0.4)])
@pytest.mark.parametrize("seed", range(3))
def test_a_slow_decline_never_passes(period, values_a_capacity, unevenness, seed):
    values = curve(period, values_a_capacity, lambda at: math.exp(-0.03 * at), seed=seed, unevenness=unevenness)
    assert not first_saturated(*values).steady


def test_swings_on_the_step_below_a_cache_do_not_pass():
    verdict = first_saturated(*curve(4.5, 30, lambda written: 2 if written < 3.5 else 1))
    assert (verdict.steady, verdict.average) == (True, pytest.approx(TRUTH, rel=0.02))


def test_noise_alone_has_no_swings():
    for seed in range(20):
        values = noisy.take(noisy.correlated(random.Random(seed), 0.05), 400)
        assert first_saturated(values, [count / 80 for count in range(1, 401)]).swings is None
