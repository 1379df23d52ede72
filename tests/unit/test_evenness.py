"""Consistency and the longest stall, from intervals and latencies whose truth is known."""

from collections import Counter
from dataclasses import replace

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.fio.metrics import Sides, Tally, Traffic
from ansible_collections.ssd.lab.plugins.module_utils.runner.stalls import StallWatch
from ansible_collections.ssd.lab.plugins.module_utils.schema.events import Interval, JobFigures, Point, StepStart
from ansible_collections.ssd.lab.plugins.module_utils.schema.labels import Labels
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis import gates, repeats
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis.results import Results
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign.gates import Gate
from ansible_collections.ssd.lab.plugins.plugin_utils.report import verdict
from ansible_collections.ssd.lab.plugins.plugin_utils.results import evenness
from support import read_table
from support.constructed import Drive, construct, night

PEAK = Labels(threads=1, queue_depth=32, read_pct=100, access="random", range_bytes=2**30)
EVEN = replace(PEAK, threads=4, arrival="even", offered_iops=1000)
POISSON = replace(EVEN, arrival="poisson")
SLOW_RATE = replace(EVEN, offered_iops=1)
PAUSING = replace(PEAK, load_options="thinktime=5s")
TIMED_REPLAY = replace(PEAK, access="trace", recorded_span_s=60)
DELAYED = replace(PEAK, load_options="startdelay=2")


def measure(speeds, labels=PEAK, *, stalls=None, durations=None, jobs=None, job=None, ramp_s=0, **figures):
    """Return both figures. `speeds` and `stalls` are by job if there are `jobs`, and `stalls` then by interval."""
    step = StepStart(0, 1, "measure", 1, 0, labels, ramp_s=ramp_s, jobs=jobs)
    speeds, stalls = (speeds, stalls) if jobs else ({"": speeds}, None if stalls is None else {"": stalls})
    found, now = evenness.StepEvenness(step), ramp_s
    for at, each in enumerate(zip(*speeds.values(), strict=True)):
        seconds = (durations or {}).get(at, 1.0)
        now += seconds
        own = {name: JobFigures({"iops": speed}) for name, speed in zip(speeds, each, strict=True)} if jobs else None
        held = stalls and {name: one.get(at, 0.001) for name, one in stalls.items() if speeds[name][at]}
        found.add(Interval(now, 1, now, seconds, {"iops": sum(each), **figures}, jobs=own, stalls_s=held))
    point = Point(now, 1, "ok", duration_s=now - ramp_s)
    return found.find_consistency(point, job), evenness.combine_stalls(found.find_stalls(job))


@pytest.mark.parametrize(
    ("speeds", "durations", "expected"),
    [
        ([100, 100, 100, 60], {}, 66.67),
        ([100, 0, 100, 100], {}, 0),
        ([100], {}, None),
        ([0, 0, 0], {}, None),
        ([5, 100, 100, 100, 5], {0: 0.3, 4: 0.6}, 100),
        ([100, 100, 50, 100], {2: 3}, 66.67),
        # The slowest thousandth of these are three intervals.
        ([1000] * 2996 + [400, 500, 600, 900], {}, 50.03),
    ],
)
def test_consistency_is_the_slowest_thousandth_against_the_mean(speeds, durations, expected):
    assert measure(speeds, durations=durations)[0] == expected


@pytest.mark.parametrize(
    ("labels", "speed", "is_known"),
    [
        (EVEN, 1000, True),
        (EVEN, 20, False),
        (POISSON, 1000, False),
        (POISSON, 10_000, True),
        (PAUSING, 10_000, False),
        (TIMED_REPLAY, 10_000, False),
    ],
)
def test_a_load_that_is_uneven_by_itself_has_no_consistency(labels, speed, is_known):
    assert measure([speed] * 5, labels)[0] == (100 if is_known else None)


@pytest.mark.parametrize("labels", [SLOW_RATE, PAUSING, TIMED_REPLAY])
def test_a_rest_of_the_load_is_no_stall(labels):
    assert measure([4, 0, 0, 0, 4], labels, stalls={4: 0.25})[1] == 0.25
    assert measure([4, 0, 0, 0, 4], labels)[1] is None


def test_long_latencies_in_intervals_that_all_have_completions_are_no_long_stall():
    assert measure([100] * 6, stalls={3: 1.25}, durations=dict.fromkeys(range(6), 0.25))[1] == 0.5


def test_only_the_part_of_a_stall_after_the_ramp_counts():
    assert measure([0, 0, 90, 100], stalls={2: 30}, durations={2: 0.5}, ramp_s=60)[1] == 2.5


def test_logs_show_a_stall_by_their_rates_or_bound_it_by_their_latencies():
    assert measure([100, 100, 40, 0, 0, 70, 100, 100])[1] == pytest.approx(2.9)
    assert measure([100, 100, 100])[1] is None
    assert measure([100, 100, 100], lat_max_us=20_000)[1] == 0.02


def test_jobs_together_have_stalled_if_one_has():
    speeds, stalls = {"a": [100] * 4, "b": [100, 0, 0, 100]}, {"a": {}, "b": {3: 2.4}}
    found = {job: measure(speeds, stalls=stalls, jobs={"a": PEAK, "b": PEAK}, job=job) for job in (None, "a", "b")}
    assert found == {None: (66.67, 2.4), "a": (100, 0.001), "b": (0, 2.4)}


@pytest.mark.parametrize("job", [None, "late"])
def test_a_job_that_begins_later_has_not_stalled_until_then(job):
    speeds, stalls = {"first": [100] * 7, "late": [0, 0, 30, 100, 100, 100, 100]}, {"first": {}, "late": {}}
    assert measure(speeds, stalls=stalls, jobs={"first": PEAK, "late": DELAYED}, job=job) == (100, 0.001)


def test_rounds_combine_by_their_worst():
    rounds = [{"consistency_pct": 95, "longest_stall_s": 3}, {"consistency_pct": 80, "longest_stall_s": 1}]
    assert evenness.combine_rounds(rounds) == {"consistency_pct": 80, "longest_stall_s": 3}
    assert evenness.combine_rounds([*rounds, {"longest_stall_s": 1}]) == {"consistency_pct": None, "longest_stall_s": 3}


def watch(labels, *intervals, side="read"):
    """Return the stall in the last of these intervals of a second, each with its counts of I/Os by latency in ms."""
    watcher = StallWatch(labels)
    for counts in intervals:
        bins = Counter({round(ms * 1e6): count for ms, count in counts.items()})
        sides = dict.fromkeys(Sides._fields, Traffic()) | {side: Traffic(tally=Tally.from_bins(bins, max(bins)))}
        found = watcher.take(Sides(**sides), 1.0)
    return found


def test_a_stall_holds_up_the_whole_queue_and_a_slow_io_does_not():
    calm = {1: 32_000}
    assert watch(PEAK, calm, {1: 19_000, 401: 32}) == pytest.approx(0.4, abs=0.001)
    assert watch(PEAK, calm, {1: 19_000, 401: 16}) == pytest.approx(0.4, abs=0.001)
    assert watch(PEAK, calm, {1: 31_000, 401: 3}) < 0.001
    assert watch(PAUSING, calm, {1: 100, 401: 1}) == 0.401
    assert watch(replace(PEAK, load_options="fsync=1"), {1: 1000}, {1: 600, 400: 1}, side="sync") == 0.4


def test_the_wait_in_a_deep_queue_is_no_stall():
    deep = replace(PEAK, threads=16, queue_depth=64)
    assert watch(deep, {400: 2560}, {400: 2560}) < 0.001


def test_both_figures_are_gated_each_in_its_direction(tmp_path):
    drives = Drive("even"), Drive("uneven", step_noise=0.5, peak_us=lambda minute: 4e6 * (minute == 15))
    load = {"method": "matrix", "read_pcts": [100], "precondition": False, "step": "10min", "ramp": 0, "fill": True}
    run = construct(tmp_path, *drives, test=load)
    results = Results.read([run])

    def verdicts(**gate):
        judged = gates.judge(run, results, [Gate.model_validate({**gate, "accept": "unwritten_reads"})], None)
        return {one.device: one.status for one in judged.drive_verdicts}

    run_rows = {row["device"]: row for row in read_table(run.path, "averages")}
    assert float(run_rows["even"]["consistency_pct"]) == 100 > 90 > float(run_rows["uneven"]["consistency_pct"])
    for metric in ("consistency", "consistency_pct"):
        assert verdicts(metric=metric, min="90%") == {"even": "passed", "uneven": "failed"}
    for metric, limit in (("longest_stall", "1s"), ("longest_stall_s", "3500ms"), ("longest_stall", 2)):
        assert verdicts(metric=metric, max=limit) == {"even": "passed", "uneven": "failed"}
    for metric in ("consistency", "longest_stall"):
        assert verdicts(metric=metric, regression="5%", against="even")["uneven"] == "failed"
        assert verdicts(metric=metric, regression="5%", against="uneven")["even"] == "passed"
    even, uneven = repeats.group_by_load(results)
    both = replace(even, measured=[*even.measured, *uneven.measured])
    assert both.against_a_limit("longest_stall") == 4
    assert both.against_a_limit("consistency") == uneven.mean("consistency")


def test_a_night_with_an_empty_interval_has_regressed(tmp_path):
    load = {"method": "matrix", "read_pcts": [100], "precondition": False, "step": "10min", "fill": True}
    held = [{"metric": metric, "regression": "5%"} for metric in ("consistency", "longest_stall")]
    for day, (outage, status) in enumerate([(range(0), "skipped"), (range(3, 4), "failed"), (range(0), "passed")]):
        run = night(tmp_path, day, Drive(outage=outage), test=load, gates=held)
        with run.editing() as manifest:
            manifest.baseline = "last-5"
        verdict.judge(run)
        assert [gate.status for gate in run.manifest().gates] == [status] * 2
