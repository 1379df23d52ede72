"""The error of a mean, on seeded series whose truth is known, and steps that end by it, on the model of a drive."""

import random

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.precision import student_t
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.series import Series
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import text
from support import noisy
from support.clockless import Run, large_drive
from support.facts import drive
from support.noisy import TRUTH

CAPACITY = 3.84e12
WRITES = {"method": "matrix", "read_pcts": [0], "step": {"max": "1h"}}


@pytest.mark.parametrize("seeds", [60, pytest.param(1000, marks=pytest.mark.long)])
@pytest.mark.parametrize("ends_by_itself", [False, True])
@pytest.mark.parametrize("kind", noisy.KINDS)
def test_the_truth_lies_within_the_error(kind, ends_by_itself, seeds):
    held, empty = noisy.coverage(kind, seeds, ends_by_itself=ends_by_itself)
    assert (held >= 0.9, empty <= 0.05) == (True, True), (held, empty)


def test_the_error_is_not_needlessly_wide():
    errors = [noisy.measure(noisy.correlated(random.Random(seed), 0.02), seconds=300)[1].error for seed in range(21)]
    assert 1 < sorted(errors)[10] / (1.96 * 0.02 / 300**0.5) < 1.6


@pytest.mark.parametrize("values", [[TRUTH] * 7, [0] * 30, range(1000, 1300, 10)], ids=["few", "no I/O", "a slope"])
def test_it_is_empty_where_the_intervals_cannot_tell(values):
    assert noisy.measure(iter(values), seconds=60)[1].error is None


def test_a_flat_part_of_a_swing_is_not_taken_for_the_level():
    values = noisy.swinging(random.Random(3), 270, 0.3, 0.001, "square")
    expected = noisy.precondition(values, 1500)
    part = noisy.take(values, 10)
    alone, knowing = (noisy.measure(iter(part), one, seconds=10)[1].error for one in (None, expected))
    assert alone < 0.01 < 0.3 / 1.3 < knowing


@pytest.mark.parametrize(("degrees", "value"), [(1, 12.706), (2, 4.303), (4, 2.776), (9, 2.262), (32, 2.037)])
def test_students_t_against_its_table(degrees, value):
    assert student_t(degrees) == pytest.approx(value, rel=0.01)


def test_a_long_series_keeps_its_means_in_little_memory():
    series = Series()
    for second in range(100_000):
        series.add(100 + second % 10, 1)
    assert len(series._times) < 12_000
    assert series.mean(0, 100_000) == pytest.approx(104.5)
    assert series.resample(99_990, 100_000, 10) == pytest.approx(range(100, 110))


@pytest.mark.parametrize("minutes", [1, 4.5, 15])
def test_under_a_sawtooth_a_drive_is_saturated_and_a_step_lasts_whole_swings(bench, minutes):
    run = Run(bench, large_drive(pages=2**18, swing=0.32, period_s=60 * minutes), WRITES, CAPACITY, noise=0.01)
    (measured,), swings = run.measured, run.saturation.swings
    assert (run.saturation.steady, run.verdicts["precondition"].variables["IOPS"].steady) == (True, True)
    assert run.saturation.drive_writes <= 6
    assert (swings.period_s, swings.size) == pytest.approx((60 * minutes, 0.64), rel=0.25)
    count = measured.seconds / 60 / minutes
    assert (count >= 1.9, abs(count - round(count)) < 0.06, measured.ending.lacked) == (True, True, None)
    assert measured.iops == pytest.approx(run.truth(measured.step.labels), rel=0.02)


def test_a_step_that_runs_out_of_time_says_what_it_lacked(bench):
    flash, test = large_drive(pages=2**18, swing=0.32, period_s=270), {**WRITES, "step": {"max": "1min"}}
    (measured,) = Run(bench, flash, test, CAPACITY).measured
    assert measured.ending.errors[""] > 0.3
    assert "and not to ±1%" in measured.ending.lacked


def test_writes_that_follow_reads_settle_for_as_long_as_those_took(bench):
    bench.change_facts = drive()
    test = {"method": "matrix", "queue_depths": [1, 8, 32], "step": {"min": "20s"}}
    phases = bench.plan(test).tests[0].definition.planned()
    assert [phase.name for phase in phases][-3:] == ["measure", "settle-1", "measure"]
    assert phases[-2].stop_rule.after_s == 3 * (4 + 20)
    assert "settle-1" not in [phase.name for phase in bench.plan({**test, "step": 60}).tests[0].definition.planned()]


def test_a_step_waits_only_for_the_percentiles_that_gates_ask_of_it(bench):
    gates = [
        {"metric": "p99.99", "max": "1s", "read_pct": 100},
        {"metric": ["write_p99.999", "p99"], "regression": "5%"},
        {"metric": "sync_p99", "max": "1s"},
    ]
    reads, writes = (
        step.precision.fewest_ios
        for phase in bench.plan({"method": "matrix", "step": {}}, gates=gates).tests[0].definition.compiled()
        for step in phase.steps
        if step.labels.measured
    )
    assert (reads, writes) == ({"": {"iops": 10_000}}, {"": {"iops": 100, "write_iops": 100_000}})


def test_the_plan_gives_the_least_and_the_most_time_and_is_not_shortened(bench):
    plan = bench.plan({"method": "matrix", "precondition": False, "step": {"min": "10s", "max": "5min"}})
    assert "24 s to 10 min 4 s" in text.describe(plan)
    assert not plan.manifest.shortened


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ({"step": {"min": "2min", "max": "1min"}}, r"tests\[0\].step: `max` \(60 s\) is less than `min`"),
        ({"step": {"precision": 0.01}}, r"tests\[0\].step.precision: 0.01 could mean 1% or 0.01%"),
        ({"step": {"precison": "1%"}}, "did you mean 'precision'"),
        ({"step": {"max": "1min"}, "interval": "10s"}, "needs 8 intervals to tell its error"),
        ({"step": "soon"}, r"tests\[0\].step: 'soon'"),
        ({"method": "enterprise", "step": {"precision": "1%"}}, "only `matrix` can end them by their precision"),
    ],
)
def test_bad_steps(bench, test, message):
    with pytest.raises(LabError, match=message):
        bench.plan({"method": "matrix", **test})
