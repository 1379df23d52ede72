"""The fast way to saturation on the model of a flash drive, whose true level is known."""

import random

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.runner.phase_tracker import FastSaturationTracker
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.swings import SwingWatch
from rigs.flash import Flash
from support.facts import drive
from support.simulated import precondition

SPARES = (0.07, 0.127, 0.28)
FAST = {"method": "enterprise", "workloads": ["4k"], "precondition": {"until": "saturated", "fast": True}}


def assert_right(outcome):
    assert outcome.verdict.steady
    assert (outcome.level, outcome.next_level) == pytest.approx((1, 1), abs=0.05)


@pytest.mark.parametrize("spare", SPARES)
@pytest.mark.parametrize("cache", [0, 0.1])
def test_the_true_level_within_four_and_a_half_capacities_of_flash_writes(spare, cache):
    outcome = precondition(Flash(spare, cache))
    assert_right(outcome)
    assert (outcome.verdict.rule, outcome.flash_writes <= 4.5) == ("saturated-fast", True)


def test_without_a_raw_capacity():
    outcome = precondition(Flash(0.127), raw_factor=None)
    assert_right(outcome)
    assert outcome.flash_writes <= 8


@pytest.mark.parametrize("spare", SPARES)
@pytest.mark.parametrize("raw_factor", [0.85, 1.15])
def test_a_wrong_raw_capacity_with_a_cache_and_noise(spare, raw_factor):
    assert_right(precondition(Flash(spare, 0.1), raw_factor, noise=0.05))


def test_the_step_below_a_cache_does_not_pass_although_the_spare_is_said_to_be_tiny():
    """The drive is three times slower on that step than in its cache, and stays on it for two thirds of a capacity."""
    assert_right(precondition(Flash(0.4, 0.03), raw_factor=0.62))


@pytest.mark.long
def test_two_hundred_drives():
    draw, errors = random.Random(17), []
    for seed in range(200):
        flash = Flash(draw.uniform(0.05, 0.5), draw.choice([0, draw.uniform(0.01, 0.3)]))
        raw_factor = draw.choice([1, None, draw.uniform(0.85, 1.15)])
        outcome = precondition(flash, raw_factor, draw.uniform(0, 0.05), seed, draw.choice([10, 30, 60]))
        if outcome.verdict.steady:
            errors.append(abs(outcome.level - 1))
    print(f"{len(errors)} of 200 are saturated, and the largest error is {max(errors):.1%}")
    assert len(errors) >= 195
    assert max(errors) <= 0.05


def test_a_drive_that_never_slows_is_left_to_the_usual_rule():
    tracker, count = FastSaturationTracker(SwingWatch(), 0.5, 4), 0
    tracker.take_fresh(1100)
    while not tracker.has_passed():
        count += 1
        tracker.add(1000, count / 100)
    assert (tracker.verdict().rule, count) == ("saturated", 400)


def phases(bench, test):
    return [phase.name for phase in bench.plan(test).tests[0].definition.planned()]


@pytest.mark.parametrize(
    ("test", "is_graded"),
    [
        (FAST, True),
        ({"method": "matrix"}, True),
        ({"method": "matrix", "fill": False}, False),
        ({"method": "matrix", "precondition": {"min_drive_writes": 2}}, False),
        ({"method": "matrix", "precondition": {"until": "duration"}}, False),
        ({"method": "matrix", "precondition": {"workload": "cbw"}}, False),
        ({"method": "matrix", "fio_options": {"random_distribution": "zipf:1.2"}}, False),
        ({"method": "enterprise"}, False),
    ],
)
def test_only_even_writes_to_a_filled_drive_are_graded(bench, test, is_graded):
    assert "grade" not in phases(bench, test), "a file has no spare"
    bench.change_facts = drive()
    assert ("grade" in phases(bench, test)) == is_graded


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"fill": False}, "`precondition.fast` begins with a fill"),
        ({"precondition": {"fast": True}}, "needs `until: saturated`"),
        ({"precondition": {**FAST["precondition"], "min_drive_writes": 5}}, "or `min_drive_writes`, not both"),
    ],
)
def test_settings_that_contradict_it(bench, changes, message):
    with pytest.raises(LabError, match=message):
        bench.plan({**FAST, **changes})
