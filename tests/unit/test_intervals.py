"""Cases that a real device will not produce on demand, on constructed status dumps."""

import statistics
from collections import Counter

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.fio.metrics import LAST_BIN
from ansible_collections.ssd.lab.plugins.module_utils.runner.intervals import Intervals, Stall
from ansible_collections.ssd.lab.plugins.module_utils.runner.schedule import Cursor
from ansible_collections.ssd.lab.plugins.module_utils.schema.job_file import JobFile
from ansible_collections.ssd.lab.plugins.module_utils.schema.labels import Labels
from ansible_collections.ssd.lab.plugins.module_utils.schema.spec import Job, Step

MS = 10**6
SECOND = 10**9


def step(**fields):
    labels = Labels(threads=1, queue_depth=1, read_pct=0, access="random", range_bytes=2**30)
    return Step(1, "step", [Job(None, labels, 4096, True)], JobFile([]), labels, **{"interval_s": 1, **fields})


def dump(latencies):
    bins = Counter(str(min(latency, LAST_BIN)) for latency in latencies)
    moments = {"mean": statistics.fmean(latencies), "stddev": statistics.stdev(latencies), "max": max(latencies)}
    write = {"lat_ns": {"N": len(latencies), **moments, "percentile": {}, "bins": bins}}
    read = {"lat_ns": {"N": 0, "mean": 0, "stddev": 0, "max": 0}, "clat_ns": {}}
    sides = {"read": {**read, "total_ios": 0, "io_bytes": 0}, "write": {**write, "total_ios": 0, "io_bytes": 0}}
    return {"jobs": [{**sides, "trim": sides["read"]}]}


def test_a_stall_shorter_than_an_earlier_one_keeps_its_own_length():
    intervals = Intervals(step(interval_s=60))
    first = [MS] * 1000 + [50 * SECOND] * 4
    (one,) = intervals.add(dump(first), 60, None)
    (two,) = intervals.add(dump(first + [MS] * 1000 + [40 * SECOND] * 4), 120, None)
    assert one.figures["lat_max_us"] == 50e6
    assert (two.figures["lat_max_us"], two.figures["lat_p999_us"]) == pytest.approx((40e6, 40e6), rel=0.001)


def test_a_late_dump_is_one_long_interval_unless_all_threads_stood_still():
    (long,) = Intervals(step()).add(dump([MS] * 499 + [4 * SECOND]), 5, None)
    assert (long.start, long.end, long.figures["iops"]) == (0, 5, 100)
    stalled = Intervals(step()).add(dump([MS] * 499 + [4 * SECOND]), 4.6, Stall(1.05, 4.55))
    assert [(row.end, row.figures["iops"]) for row in stalled] == [(1, 499), (2, 0), (3, 0), (4, 0), (4.6, 1.667)]


def test_a_stall_stays_in_the_row_where_it_ended_when_the_histogram_runs_ahead_of_the_count():
    torn = dump([MS] * 100 + [4 * SECOND] * 2)
    torn["jobs"][0]["write"]["lat_ns"]["bins"][str(MS)] += 30
    first, *_, last = Intervals(step()).add(torn, 4.6, Stall(1.05, 4.55))
    assert (first.figures["iops"], first.figures["lat_max_us"]) == (100, 1000)
    assert (last.figures["lat_mean_us"], last.figures["lat_max_us"]) == pytest.approx((4e6, 4e6))


def test_a_dump_without_new_completions_is_zero_iops_and_no_latency():
    intervals = Intervals(step())
    list(intervals.add(dump([MS, 2 * MS]), 1, None))
    (idle,) = intervals.add(dump([MS, 2 * MS]), 2, None)
    assert {name: value for name, value in idle.figures.items() if value is not None} == dict.fromkeys(
        (side + name for side in ("", "read_", "write_", "trim_") for name in ("iops", "bytes_per_s")), 0
    )


def test_a_sequential_step_takes_the_whole_region_when_the_rest_is_too_small():
    sequential = step(runtime_s=10, region_bytes=100 * 2**20)
    cursor = Cursor()
    placements = []
    for _ in range(4):
        placements.append(cursor.place(sequential).splitlines()[1:])
        cursor.advance(sequential, 10, 3 * 2**20)
    continued = [[f"offset={done * 2**20}", f"size={(100 - done) * 2**20}"] for done in (30, 60)]
    assert placements == [[], *continued, []]
