"""Change points, trends, rolling baselines and rivals, on constructed runs."""

import json
import random

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils.analysis import change_points
from ansible_collections.ssd.lab.plugins.plugin_utils.report import build
from support import chart_sources, read_manifest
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
    assert placed >= 1800
    assert alarms < 100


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
    assert "night-3: it is not comparable with most others: step was 60.0 and is 120.0" in words
    assert "night-2/manifest.json is damaged" in words
    changes = json.loads((tmp_path / "changes.json").read_text())
    assert {(one["metric"], one["read_pct"], one["run"]) for one in changes} == {
        (metric, share, "night-6") for metric in ("iops", "p99") for share in (0, 100)
    }
    change = next(one for one in changes if one["metric"] == "iops")
    assert change["change"] == pytest.approx(-0.06, abs=0.01)
    assert change["also_changed"] == ['the firmware was "1.0" and is "<2.0>"', 'the tag build was "5" and is "6"']
    (tmp_path / "trend.html").rename(tmp_path / "report.html")
    marks = [
        layer["data"]["values"] for layer in json.loads(chart_sources(tmp_path)[0])["spec"]["layer"] if "data" in layer
    ]
    assert marks[0] == [{"x": "2023-11-20T22:13:20.000Z", "text": "firmware <2.0>, build 6"}]
    assert "It takes 5 to find a change" in ssdlab("trend", "night-0", "latest")[1]


def test_a_rolling_baseline_is_the_last_comparable_runs_that_passed(tmp_path, ssdlab):
    def judged(day, level, **test):
        run = night(tmp_path, day, Drive(level=lambda _: level), test={**NIGHTLY, **test}, gates=[{"regression": "3%"}])
        with run.editing() as manifest:
            manifest.baseline = "last-3"
        build.judge(run)
        return read_manifest(run.path)["gates"][0]

    assert judged(0, 100_000)["status"] == "skipped"
    assert [judged(day, level)["status"] for day, level in enumerate((101_000, 99_000, 100_000), 1)] == ["passed"] * 3
    assert judged(4, 50_000, step="2min")["status"] == "skipped"
    for day in (5, 6):
        gate = judged(day, 94_000)
        assert (gate["status"], gate["notes"]) == ("failed", ["The baseline is night-3, night-2, night-1."])
    assert "94,000 IOPS, was 100,000 IOPS (-6.0%, spread 2.0%)" in gate["failures"][0]
    assert (ssdlab("check", "latest")[0], ssdlab("check", "night-3")[0]) == (1, 0)
    assert ssdlab("check", "latest", "--baseline", "latest")[0] == 0
    words = ssdlab("list")[1]
    assert "night-3 2023-11-17 22:13 campaign (shortened) drive 1 of 1 passed night-4" in words
    assert words.endswith("night-6 2023-11-20 22:13 campaign (shortened) drive 1 of 1 failed")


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
