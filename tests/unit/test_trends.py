"""Change points, trends, rolling baselines and rivals, on constructed runs."""

import itertools
import json
import random

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils.analysis import change_points
from support import REPO, chart_sources
from support.constructed import NIGHTLY, Drive, construct, night


def noisy(draw, levels):
    return [level * draw.gauss(1, 0.015) for level in levels]


def test_a_simulation_of_thirty_runs():
    draw, placed, alarms = random.Random(1), 0, 0
    for _ in range(2000):
        first, size = draw.randint(4, 26), draw.choice((0.95, 1.05))
        found = change_points.find(noisy(draw, [1] * first + [size] * (30 - first)))
        placed += len(found) == 1 and abs(found[0].index_after - first) <= 1
        alarms += bool(change_points.find(noisy(draw, [1] * 30)))
    print(f"of 2,000 steps {placed} were placed within one run, and of 2,000 flat series {alarms} had a change")
    manual = " ".join((REPO / "docs/ci.md").read_text().split())
    assert f"placed within one run {placed:,} times; of 2,000 flat series, {alarms} were wrongly given" in manual
    assert placed >= 1934
    assert alarms <= 3


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ([1] * 200 + [0.9] * 4 + [1] * 161, [200, 204]),
        ([1] * 10 + [0.9] * 10 + [0.8] * 10, [10, 20]),
        ([1] * 28 + [0.7] * 2, [28]),
        ([1] * 12 + [0.5] + [1] * 16 + [0.5], []),
        ([1, 1, 2, 2], []),
    ],
    ids=["a short dip", "two steps", "at the end", "bad nights", "too few"],
)
def test_shapes(levels, expected):
    assert [one.index_after for one in change_points.find(noisy(random.Random(2), levels))] == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([100, 100, 100, 90, 90], [3]),
        ([100, 100, 90, 90, 90], [2]),
        ([100, 100, 90, 90], []),
        ([100] * 9 + [50], []),
        ([50] + [100] * 9, []),
        ([100] * 8 + [50] + [100], []),
        ([100] + [50] + [100] * 8, []),
        ([100] * 5 + [50] + [100] * 5, []),
        ([100] * 5 + [50] * 2 + [100] * 5, [5, 7]),
        ([100] * 10 + [102.01] * 10, [10]),
        ([100] * 10 + [97.99] * 10, [10]),
        ([100] * 10 + [101.9] * 10, []),
        ([100] * 10 + [98.1] * 10, []),
    ],
)
def test_a_change_takes_five_runs_two_at_each_level_and_two_percent(values, expected):
    assert [one.index_after for one in change_points.find(values)] == expected


@pytest.mark.parametrize(("count", "most"), [(5, 20), (8, 20), (12, 20), (30, 10)])
def test_a_single_bad_night_is_no_change_wherever_it_lies(count, most):
    """Noise alone gives a change to up to 1 in 100 short series. With a bad night, that must still hold."""
    draw, flat, with_a_bad_night = random.Random(4), 0, 0
    for number in range(2000):
        values = noisy(draw, [1] * count)
        flat += bool(change_points.find(values))
        values[number % count] *= draw.choice((0.5, 0.8, 0.9))
        with_a_bad_night += bool(change_points.find(values))
    print(f"of 2,000 series of {count}, {flat} had a change, and {with_a_bad_night} with one bad night")
    assert max(flat, with_a_bad_night) <= most


def test_a_trend_names_the_first_run_and_what_else_changed_and_reads_no_intervals(tmp_path, ssdlab):
    draw = random.Random(3)
    for day in reversed(range(10)):
        level = (94_000 if day >= 6 else 100_000) * draw.gauss(1, 0.005)
        drive = Drive(level=lambda _, level=level: level, firmware="<2.0>" if day >= 6 else "1.0")
        run = night(
            tmp_path, day, drive, tags={"build": str(day)}, test={**NIGHTLY, "step": "2min" if day == 3 else "1min"}
        )
        (run.path / "intervals.csv").unlink()
    (tmp_path / "results/baseline").symlink_to("night-1")
    (tmp_path / "results/night-2/manifest.json").write_text("{")
    status, words = ssdlab("trend", "--json", "changes.json")
    assert (status, "9 runs from 2023-11-14 to 2023-11-23 have 4 changes, 4 for the worse" in words) == (0, True), words
    assert "New lines begin with night-3, where the test's settings differ: step was 60.0 and is 120.0" in words
    assert "night-2/manifest.json is damaged" in words
    for text in (words, (tmp_path / "trend.html").read_text()):
        assert "Some of these results have cautions: shortened method" in text
    changes = json.loads((tmp_path / "changes.json").read_text())
    assert {(one["metric"], one["read_pct"], one["run"]) for one in changes} == {
        (metric, share, "night-6") for metric in ("iops", "p99") for share in (0, 100)
    }
    change = next(one for one in changes if one["metric"] == "iops")
    assert change["change"] == pytest.approx(-0.06, abs=0.01)
    assert (change["before"], change["after"]) == pytest.approx((100_000, 94_000), rel=0.01)
    assert change["change"] == pytest.approx(change["after"] / change["before"] - 1, abs=1e-4)
    assert {(one["device"], one["load"]) for one in changes} == {("drive", "16T/16Q write"), ("drive", "16T/16Q read")}
    assert change["also_changed"] == ['the firmware was "1.0" and is "<2.0>"', 'the tag build was "5" and is "6"']
    (tmp_path / "trend.html").rename(tmp_path / "report.html")
    marks = [
        layer["data"]["values"] for layer in json.loads(chart_sources(tmp_path)[0])["spec"]["layer"] if "data" in layer
    ]
    assert marks[0] == [{"x": one["x"]} for one in marks[1]]
    assert marks[1] == [
        {"x": "2023-11-17T22:13:20.000Z", "text": "step was 60.0 and is 120.0"},
        {"x": "2023-11-20T22:13:20.000Z", "text": "firmware <2.0>, build 6"},
    ]
    assert [len(row["x"]) for row in json.loads(chart_sources(tmp_path)[0])["rows"] if row["series"] != "Level"] == [
        8,
        1,
    ]
    assert "It takes 5 to find a change" in ssdlab("trend", "night-0", "latest")[1]


def test_a_trend_selects_its_runs_and_figures_and_shows_the_spread_of_repeats(tmp_path, ssdlab):
    for day in range(4):
        levels = itertools.cycle([99_000, 99_000, 99_000, 101_000, 101_000, 101_000])
        drive = Drive(level=lambda _, levels=levels: next(levels))
        run = night(
            tmp_path, day, drive, repeats=2, name="other" if day == 3 else "nightly", tags={"rack": str(day > 1)}
        )
        with run.editing() as manifest:
            manifest.hosts["rig1"].platform["kernel"] = "6.1" if day else "5.10"
            manifest.tests[0].conditions.update(driver="nvme", driver_version="2" if day == 3 else "1")

    def charts(*options):
        assert ssdlab("trend", "--output", "report.html", *options)[0] == 0
        return list(map(json.loads, chart_sources(tmp_path)))

    def days(*options):
        return [time[8:10] for time in charts(*options)[0]["rows"][0]["x"]]

    assert days() == ["14", "15", "16", "17"]
    assert days("--campaign", "nightly") == ["14", "15", "16"]
    assert days("--since", "2023-11-16") == ["16", "17"]
    assert days("night-3", "night-0") == ["14", "17"]
    for options, figures in {(): ["throughput", "99% latency"], ("--metric", "max"): ["maximum latency"]}.items():
        assert [" ".join(chart["spec"]["title"]["text"]) for chart in charts(*options)] == [
            f"stock, 4k, 16T/16Q {side}: {figure} over time" for side in ("write", "read") for figure in figures
        ]
    assert "no result of these runs has a figure for trim_iops" in ssdlab("trend", "--metric", "trim_iops")[1]
    first = charts()[0]
    assert [first["rows"][0][name] for name in ("low", "y", "high")] == [[99_000] * 4, [100_000] * 4, [101_000] * 4]
    events = first["spec"]["layer"][-1]["data"]["values"]
    assert [(one["x"][8:10], one["text"]) for one in events] == [
        ("15", "kernel 6.1"),
        ("16", "rack True"),
        ("17", "driver nvme 2"),
    ]


def test_a_candidate_is_compared_with_the_incumbent(tmp_path, ssdlab):
    slow, fast = Drive("a=1"), Drive("b", level=lambda _: 120_000)
    for name, drives in {"old": [slow], "new": [fast], "two": [Drive("c"), fast]}.items():
        construct(tmp_path, *drives, test=NIGHTLY, run_id=name)
    words = ssdlab("compare", "old", "new")[1]
    assert "b on rig1 is compared with a=1 on rig1" in words
    assert "100,000 120,000 +20.0% better" in words
    assert "+20.0%" in (tmp_path / "results/new/comparison.html").read_text()
    assert "give --pair OLD=NEW" in ssdlab("compare", "old", "two")[1]
    assert "+20.0%" in ssdlab("compare", "old", "two", "--pair", "a=1=rig2/b")[1]
    assert ssdlab("compare", "old", "two", "--pair", "a=z") == (
        1,
        "ssdlab: --pair 'a=z' must be OLD=NEW, with one of rig1/a=1 before one of rig1/c, rig2/b",
    )
