"""Saturation under a scripted throttle, and the pauses of host idle recovery."""

import itertools
import statistics

import pytest

from rigs import wait_for
from support import brief


@pytest.mark.throttled
def test_saturated_reports_the_floor_behind_a_plateau_and_a_cliff(runner, throttle):
    """The plateau is about 2 capacities of 24 MiB long."""
    throttle.limit("write_iops", 4000)

    def script(bench):
        for intervals, limit in ((7, 2800), (8, 2000), (9, 1500)):
            wait_for(lambda count=intervals: len(bench.records("interval")) >= count, "more intervals")
            throttle.limit("write_iops", limit)

    runner.meanwhile = script
    precondition = {"until": "saturated", "max_duration": "60s", "interval": "500ms", "threads": 2, "queue_depth": 4}
    test = brief(workloads=["4k"], fill=False, precondition={**precondition, "min_drive_writes": 4})
    (record,) = runner.run(test, formats=[{"name": "small", "capacity": "24MiB"}])
    rows = runner.rows("intervals", phase="precondition")
    verdict, plateau = record.saturation, statistics.median(float(row["iops"]) for row in rows[:7])
    print(f"{verdict.average:.0f} IOPS after {verdict.drive_writes:.1f} capacities; the plateau was {plateau:.0f}")
    assert plateau > 2 * 1500
    assert verdict.steady
    assert verdict.average == pytest.approx(1500, rel=0.1)
    assert 4 <= verdict.drive_writes == pytest.approx(float(rows[-1]["drive_writes"]), abs=0.001)
    assert verdict.window_end == len(rows) < 120
    assert {row["saturated"] for row in runner.rows("points")} == {"true"}


@pytest.mark.throttled
def test_a_drive_that_is_steady_and_not_saturated_is_extended_and_marked(bench):
    precondition = {"duration": "5s", "max_duration": "6s", "interval": "1s", "threads": 1}
    load = {"engine": "null", "fio_options": {"rate_iops": 500}}
    (test,) = bench.run(brief(workloads=["4k"], fill=False, precondition=precondition), **load)
    assert (test.status, test.steady, test.saturated) == ("ok", True, False)
    assert float(bench.rows("points", phase="precondition")[0]["duration_s"]) == pytest.approx(6, abs=0.2)
    assert any(warning.startswith("Not saturated") for warning in test.warnings)


@pytest.mark.alone
def test_idle_periods_are_as_planned_in_fios_own_log(runner, make_loop):
    runner.device = {"name": "loop", "path": make_loop(in_memory=True), "destroy_data": True}
    test = {"method": "snia-hir", "step": "300ms", "bursts": 3, "idles": ["300ms", "1s"], "max_rounds": 1}
    options = {"write_lat_log": "io", "log_unix_epoch": True, "rate_iops": 1000}
    assert runner.run(test, fio_options=options)[0].status == "ok"
    spans = []
    for job in runner.raw("*.fio"):
        times = [int(line.split(",")[0]) for log in runner.raw(f"{job.stem}.*_lat.*.log") for line in log.open()]
        spans.append((min(times), max(times)))
    idles = [after[0] - before[1] for before, after in itertools.pairwise(spans)]
    print(f"idle ms {idles}")
    assert idles == pytest.approx([0, 300, 300, 300, 0, 1000, 1000, 1000], abs=50)
    assert not any("idle" in row["notes"] for row in runner.rows("points"))
