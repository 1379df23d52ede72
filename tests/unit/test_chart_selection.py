"""Which charts a report has, what they are called, and which cautions mark them. The runs are constructed."""

import polars as pl
import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils.analysis import summary
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis.results import Results, Table
from ansible_collections.ssd.lab.plugins.plugin_utils.report import overview, page
from ansible_collections.ssd.lab.plugins.plugin_utils.report.contents import Contents
from support.constructed import NIGHTLY, Drive, construct, contents

BARE = {"method": "matrix", "precondition": False, "threads": 1, "queue_depths": 99, "step": "1min"}
READER = {"name": "reader", "read_pct": 100, "block_size": "4k", "threads": 1, "queue_depth": 1}
WRITER = {"name": "writer", "read_pct": 0, "block_size": "64k"}
SLOWER = Drive("b", level=lambda _: 50_000)


def beside_a_writer(home, *drives, keys=(), **reader):
    workloads = [{"name": "pair", "jobs": [{**READER, **reader}, WRITER]}]
    test = [{**BARE, "read_pcts": [100], "workloads": ["pair"], **dict(keys)}]
    results = Results.read([construct(home, *drives, test=test, workloads=workloads)])
    table = summary.table(results)
    return Contents.from_results(results), dict(zip(table.headings, table.rows[0], strict=True))


def test_a_reader_and_what_its_neighbour_does_to_it_come_first(tmp_path):
    """One of 100 I/Os in flight is the reader's, and the drive is ten times as fast at that depth as at 1."""
    report, row = beside_a_writer(tmp_path, Drive("a"), SLOWER)
    wanted = {"Load": "pair, 1T/99Q, reader", "p99 ms": "4.00", "Tail alone": "p99 0.400 ms", "Times that": "10"}
    assert {name: row[name] for name in wanted} == wanted
    assert report.findings[0].text == (
        "In pair, 1T/99Q, the 99% latency of “reader” beside “writer” is 8.00 ms on “b, stock” (10 times its 0.800 ms "
        "alone), and 4.00 ms on “a, stock” (10 times its 0.400 ms alone)."
    )
    assert {one["y"][3] for one in report.findings[0].chart.rows} == {0.4, 0.8, 4, 8}
    assert [one.kind for one in report.findings if "pair" in one.text] == ["Reads beside other jobs"]
    speeds, tails = report.headline
    assert {one["x"][0] for one in speeds.rows} == {"4 KiB random reads"}
    assert [one["y"][0] for one in tails.rows] == [0.4, 0.8, 4, 8]


def test_a_starved_reader_is_said_and_marked(tmp_path):
    report, _ = beside_a_writer(tmp_path, Drive("a"), rate=5000)
    assert report.findings[0].text.endswith("On “a, stock” it gets only 625 of its 5,000 IOPS.")
    (first,) = report.headline
    assert "fell_behind" in first.title.codes


def test_a_reader_has_the_doubts_on_the_state_that_its_writer_found(tmp_path):
    keys = {"precondition": {"duration": "10min", "max_duration": "10min"}, "settle": False}
    report, _ = beside_a_writer(tmp_path, Drive("a"), keys=keys)
    assert "not_judged" in set(report.headline[0].title.codes) & set(report.findings[0].marks.codes)


def test_one_result_is_a_sentence_a_table_and_its_course_and_no_bar(tmp_path):
    run = construct(tmp_path, Drive(), test={**NIGHTLY, "workloads": ["4k-write"], "threads": 16, "queue_depths": 16})
    report = contents(run)
    assert [chart.title.text for chart in report.headline] == ["4 KiB random writes: throughput against time"]
    assert "It reached 100,000 IOPS in 4 KiB random writes at 16T/16Q" in overview.tested(Results.read([run]))
    assert [chart.name for chart in report.charts if chart.kind == "bars"] == []
    (table,) = (one for one in report.sections[0].blocks if isinstance(one, Table) and one.rows)
    assert table.rows[0][2:6] == ("100,000", "2.56", "25.6", "1.02")


def test_workloads_keep_their_names_and_their_charts_although_their_figures_are_equal(tmp_path):
    reads = {"read_pct": 100, "block_size": "4k"}
    workloads = [{"name": "whole", **reads}, {"name": "narrow", **reads, "range": ["0%", "10%"]}]
    test = [{**BARE, "workloads": ["whole", "narrow", "database", "8k-70-30"]}]
    report = contents(
        construct(tmp_path, Drive("a", interval_s=6, step_noise=0.01), SLOWER, test=test, workloads=workloads)
    )
    assert {row["x"][0] for row in report.headline[0].rows} == {"whole", "narrow", "database", "8 KiB random 70/30 I/O"}
    titles = [chart.title.text for chart in report.charts]
    assert {f"{name}, 4 KiB random reads: tail latency" for name in ("whole", "narrow")} <= set(titles)
    assert [title for title in titles[1:] if "by workload" in title] == ["Random I/O: 99% latency by workload"]


def test_a_finding_points_to_the_first_chart_if_that_has_its_figures(tmp_path):
    report = contents(construct(tmp_path, Drive("a"), SLOWER, test=NIGHTLY))
    assert [one.chart is report.headline[0] for one in report.findings] == [True, True]


HOT = {"sample": lambda _: {"temperature_c": 80, "throttled": True}}
DRIFTING = {"course": lambda minute: 1 - minute / 30}


@pytest.mark.parametrize(
    ("leader", "rival", "text", "is_found"),
    [
        ({}, {}, "100,000 IOPS, fastest", True),
        (DRIFTING, {}, "100,000 IOPS; no leader: not saturated", False),
        ({}, HOT, "100,000 IOPS; no leader: throttled", False),
        ({}, {"purge": False}, "100,000 IOPS, fastest", True),
    ],
)
def test_a_doubtful_figure_is_never_the_fastest(tmp_path, leader, rival, text, is_found):
    drives = Drive("a", **leader), Drive("b", level=SLOWER.level, **rival)
    limited = {**NIGHTLY["precondition"], "max_duration": "20min"}
    report = contents(
        construct(tmp_path, *drives, test={**NIGHTLY, "workloads": ["4k-write"], "precondition": limited})
    )
    (first,) = report.headline
    assert first.rows[0]["text"] == text
    assert (len(first.title.codes) > 1) == bool(leader or rival)
    assert any(one.kind == "Drive against drive" for one in report.findings) == is_found


def test_a_chart_has_the_cautions_of_every_series_in_it_and_of_no_other(tmp_path):
    test = [{"method": "snia-iops", "read_pcts": [100, 0], "block_sizes": ["64k", "4k"]}]
    report = contents(construct(tmp_path, Drive("a"), Drive("b", cpu_pct=99), test=test))
    for chart in (one for one in report.charts if "temperature" not in one.title.text):
        is_of_b = "b, stock" in {row["series"] for row in chart.rows} or chart.title.subtitle.endswith("b, stock")
        assert ("host_cpu" in chart.title.codes) == is_of_b, chart.name


@pytest.mark.parametrize(("iops", "seconds"), [(900_000.0, 0.003), (900_000.0, 60.0), (5_000.0, 0.023)])
def test_one_interval_makes_no_burst_and_a_sliver_is_not_drawn(tmp_path, iops, seconds):
    results = Results.read([construct(tmp_path, Drive(), test=NIGHTLY)])
    ((test, frame),) = results.intervals.items()
    is_first = (pl.col("phase") == "precondition") & pl.col("phase").is_first_distinct()
    changes = {"iops": iops, "duration_s": seconds}
    results.intervals[test] = frame.with_columns(
        pl.when(is_first).then(value).otherwise(name).alias(name) for name, value in changes.items()
    )
    report = Contents.from_results(results)
    assert report.findings == []
    drawn = {value for chart in report.charts for row in chart.rows for value in row["y"]}
    assert (iops in drawn) == (seconds == 60)


@pytest.mark.parametrize("count", [3, 8])
def test_an_outlier_is_named_with_its_host(tmp_path, count):
    drives = [Drive(f"d{at}", model="M", level=lambda _, at=at: 70_000 if at == 1 else 100_000) for at in range(count)]
    report = contents(construct(tmp_path, *drives, test={**NIGHTLY, "workloads": ["4k-write"]}))
    assert "“d1 on rig2, stock” falls behind" in report.findings[0].text
    assert ("d1 on rig2, stock" in {row["series"] for row in report.headline[0].rows}) == (count == 8)


@pytest.mark.parametrize(("count", "hosts"), [(2, "rig0, rig1"), (1000, "all 1,000")])
def test_rows_that_differ_only_in_their_names_become_one(count, hosts):
    table = Table(("Host", "Kernel"), [(f"rig{number}", "6.1") for number in range(count)])
    assert page.fit_table(table, {}).table.rows == [(hosts, "6.1")]
