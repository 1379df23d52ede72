"""The error of a mean, on seeded series whose truth is known, and steps that end by it, on the model of a drive."""

import math
import random
from dataclasses import replace
from types import SimpleNamespace

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.precision import ExpectedSwings, StepSeries, student_t
from ansible_collections.ssd.lab.plugins.module_utils.runner.phase_tracker import PhaseTracker
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.schema.events import Ending, Interval, Point, StepStart, Swings
from ansible_collections.ssd.lab.plugins.module_utils.series import Series
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import text
from ansible_collections.ssd.lab.plugins.plugin_utils.results.errors import StepErrors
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


def test_small_swings_excuse_no_steep_slope():
    expected = ExpectedSwings(60, 1200, 0.995, 1.005)
    assert noisy.measure(iter(range(1000, 700, -5)), expected, seconds=60)[1].error is None


@pytest.mark.parametrize(("offered", "iops", "is_wide"), [(950, 950, False), (950, 700, True), (1100, 1100, True)])
def test_only_a_rate_that_is_kept_below_the_mean_is_free_of_the_swings(offered, iops, is_wide):
    series = StepSeries({None: replace(noisy.WRITER, offered_iops=offered, arrival="even")})
    for second in range(60):
        series.add(Interval(0, 1, second, 1, {"iops": iops + second % 3 * 30 - 30, "write_bytes_per_s": iops}))
    error = series.estimate(None, Swings(600, 700, 1000, 1300, rewritten_bytes=600_000)).error
    assert error > 0.25 if is_wide else error < 0.0001


@pytest.mark.parametrize("step", [60, {"min": "5min"}])
def test_a_short_ripple_does_not_make_a_falling_drive_steady(bench, step):
    bench.change_facts = drive()
    phases = bench.plan({**WRITES, "block_sizes": ["8k"], "step": step}).tests[0].definition.compiled()
    tracker, interval_s = PhaseTracker(phases[-2], phases[-2].stop_rule, 10**12), round(phases[-2].steps[0].interval_s)
    ripple = noisy.swinging(random.Random(1), 8, 0.05, shape="sine")
    for start in range(0, 600, interval_s):
        values = [next(ripple) * (0.3 + 0.7 * math.exp(-(start + second) / 1200)) for second in range(interval_s)]
        for value in values if interval_s > 1 else ():
            tracker.take_glance(value, 1)
        tracker.take_interval({"iops": sum(values) / interval_s, "write_bytes_per_s": 1e6}, interval_s, 0)
        assert not tracker.is_over


def test_writes_to_other_places_settle_for_a_spare_and_another_size_does_not(bench):
    bench.change_facts = drive(raw_capacity=12 * 10**11)
    own = {"name": "part", "read_pct": 0, "block_size": "1M", "range": ["0%", "50%"]}
    test = {**WRITES, "block_sizes": ["64k"], "workloads": ["part"]}
    phases = bench.plan(test, workloads=own).tests[0].definition.planned()
    assert [phase.stop_rule.drive_writes for phase in phases if phase.name.startswith("settle")] == [0, 0.2]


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


def test_swings_that_only_a_step_has_shown_count_for_the_later_ones(bench):
    flash = large_drive(0.07, pages=2**18, swing=0.2, period_s=100)
    test = {**WRITES, "read_pcts": [0, 99], "precondition": False, "step": {"min": "8min", "max": "1h"}}
    _, last = Run(bench, flash, test, CAPACITY).measured
    assert (last.ending.swings.period_s, last.ending.swings.size) == pytest.approx((100, 0.4), rel=0.3)


def test_a_step_that_was_shorter_than_swings_that_came_later_gets_their_error():
    swings = Swings(600, 700, 1000, 1300)
    errors, step = StepErrors(SimpleNamespace(swings=swings)), StepStart(0, 1, "measure", 1, 0, noisy.WRITER)
    errors.begin(step)
    for second in range(10):
        errors.add(Interval(0, 1, second, 1, {"iops": 1000, "write_bytes_per_s": 1000}))
    points = (
        Point(0, 1, "ok", duration_s=10, figures={"write_iops": 1000}, ending=Ending({"": 0.001}, swings=known))
        for known in (swings, None)
    )
    assert [errors.find(step, point, None) for point in points] == pytest.approx([0.1, 100 * (1 / 0.7 - 1)], abs=0.001)


def test_a_heavy_rate_waits_for_the_data_of_a_swing_and_a_light_one_for_its_time():
    swings = Swings(600, 700, 1000, 1300, rewritten_bytes=600_000)
    loads = ((rate, [replace(noisy.WRITER, offered_iops=rate)]) for rate in (750, 100))
    assert [ExpectedSwings.for_load(swings, jobs, rate, rate).shortest_s for rate, jobs in loads] == [800, 600]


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
        ({"step": "1%"}, "a precision belongs in `step`"),
        ({"step": {"precision": "0%"}}, "must be from 0.01% to 50%"),
        ({"step": "soon"}, r"tests\[0\].step: 'soon'"),
        ({"method": "enterprise", "step": {"precision": "1%"}}, "only `matrix` can end them by their precision"),
    ],
)
def test_bad_steps(bench, test, message):
    with pytest.raises(LabError, match=message):
        bench.plan({"method": "matrix", **test})
