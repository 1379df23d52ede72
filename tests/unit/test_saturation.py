import itertools
import json
import math
import random

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.steady_state import (
    SaturationTracker,
    first_saturated,
    first_steady,
)
from ansible_collections.ssd.lab.plugins.module_utils.swings import SwingWatch
from support import REPO

CURVES = REPO.parent / "shared/samples/gc-curves.json"


def curve(level, minutes_a_fill, noise=0.0, seed=0):
    """One value a minute. `level` gives the rate, as a multiple of the floor, from the capacities written."""
    draw, values, written = random.Random(seed), [], [0.0]
    while written[-1] < 14:
        values.append(1000 * level(written[-1]) * draw.gauss(1, noise))
        written.append(written[-1] + level(written[-1]) / level(0) / minutes_a_fill)
    return values, written[1:]


def test_simulated_garbage_collection():
    if not CURVES.exists():
        pytest.skip(f"the simulated curves are not part of this project, and {CURVES} is absent")
    curves = json.loads(CURVES.read_text())
    assert len(curves) == 8
    # The capacities after which the rule passes without any search for swings, which noise must not put off.
    latest = (8.5, 7.8, 4.0, 4.0, 6.5, 6.4, 4.0, 4.4)
    for (name, one), capacities in zip(curves.items(), latest, strict=True):
        verdict = first_saturated(one["values"], one["drive_writes"])
        print(f"{name}: {verdict.average / one['truth']:.3f} of the truth after {verdict.drive_writes:.1f} capacities")
        assert verdict.steady
        assert verdict.average == pytest.approx(one["truth"], rel=0.05)
        assert 4 <= one["drive_writes"][verdict.window_end - 1] == verdict.drive_writes < capacities + 0.05


@pytest.mark.parametrize(("burst", "plateau", "decay"), [*itertools.product((2, 4, 7), (1.1, 1.6), (0.3, 1))])
@pytest.mark.parametrize("minutes_a_fill", [8, 30])
def test_curves_on_whose_plateau_the_snia_rule_passes(burst, plateau, decay, minutes_a_fill):
    def level(written):
        return burst if written < plateau else 1 + (burst - 1) * 0.6 * math.exp((plateau - written) / decay)

    for seed in range(3):
        values, written = curve(level, minutes_a_fill, 0.03, seed)
        assert first_steady(values).average == pytest.approx(1000 * burst, rel=0.05)
        verdict = first_saturated(values, written)
        assert verdict.steady
        assert verdict.average == pytest.approx(1000, rel=0.05)
        assert verdict.drive_writes < 10


@pytest.mark.parametrize(
    "level",
    [
        pytest.param(lambda written: 1 - 0.5 * math.exp(-written / 1.5), id="a climb"),
        pytest.param(lambda written: 0.5 if 2.6 < written < 3.2 else 1, id="a dip in the middle of the first window"),
    ],
)
def test_other_shapes(level):
    verdict = first_saturated(*curve(level, 20))
    assert verdict.steady
    assert verdict.average == pytest.approx(1000, rel=0.05)


def test_a_longer_plateau_needs_a_higher_minimum():
    values, written = curve(lambda written: 3 if written < 5 else 1, 10)
    assert first_saturated(values, written).average == pytest.approx(3000)
    assert first_saturated(values, written, 6).average == pytest.approx(1000, rel=0.05)


@pytest.mark.parametrize(("drift", "steady"), [(0.029, True), (0.031, False), (-0.029, True), (-0.031, False)])
def test_the_limit_of_the_drift_across_the_last_two_capacities(drift, steady):
    written = [count / 10 for count in range(1, 41)]
    verdict = first_saturated([100 * (1 + drift * (amount - 3.05) / 2) for amount in written], written)
    assert (verdict.steady, verdict.window_start, verdict.window_end) == (steady, 21, 40)
    assert (verdict.average, verdict.slope_excursion) == pytest.approx((100, abs(drift)))


def test_a_level_series_is_not_saturated_before_the_minimum():
    verdict = first_saturated([5] * 39, [count / 10 for count in range(1, 40)])
    assert (verdict.steady, verdict.average, verdict.drive_writes) == (False, 5, 3.9)
    assert not first_saturated([5] * 99, [0] * 99).steady


def test_memory_is_bounded_however_little_a_value_writes():
    judge = SaturationTracker(SwingWatch())
    for count in range(1, 20_000):
        judge.add(100, count / 10_000)
    assert len(judge._window) <= 201


@pytest.mark.parametrize(
    ("written", "minimum", "message"),
    [
        ([1, 2], 4, "there are 3 values and 2 drive_writes"),
        ([1, 2, 1], 4, "drive_writes item 3 is less than the one before"),
        ([1, float("nan"), 3], 4, "drive_writes item 2 is nan"),
        ([1, 2, 3], 0, "min_drive_writes is 0"),
    ],
)
def test_bad_input(written, minimum, message):
    with pytest.raises(LabError, match=message):
        first_saturated([1, 1, 1], written, minimum)
