"""Rolling baselines, over generated histories. The runs are constructed."""

import os
import random
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils.analysis import doubts
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis.doubts import Doubt
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis.levels import Levels, Reading
from ansible_collections.ssd.lab.plugins.plugin_utils.cautions import Effect
from ansible_collections.ssd.lab.plugins.plugin_utils.report import verdict
from ansible_collections.ssd.lab.plugins.plugin_utils.run.folder import RunFolder
from support import nights
from support.constructed import Drive

WITHIN_3 = [{"regression": "3%"}]
FLATTERED, UNDERSTATED = (
    frozenset([Doubt("unwritten_reads", Effect.FLATTERS)]),
    frozenset([Doubt("host_cpu", Effect.UNDERSTATES)]),
)
LETTERS = {"passed": ".", "failed": "F", "inconclusive": "?", "skipped": "s"}


def follow(values, metric="iops", count=5):
    """Yield the letter of each night's status. A value may come with its doubts."""
    levels = Levels(metric, count, 3)
    for night, value in enumerate(values):
        reading = Reading(str(night), *(value if isinstance(value, tuple) else (value,)))
        found = levels.judge(reading)
        yield LETTERS[found.ruling.status if found else "skipped"]
        levels.take(reading)


@pytest.mark.parametrize(
    ("values", "letters"),
    [
        ([200, 230, 230, 230, 200], "s...F"),
        ([200, 200, 300, 200, 200], "s...."),
        ([200, 300, 200, 200], "s..."),
        ([200, 200, *[190] * 8, 200], "s.FFFFFFFF."),
        ([210, *[200] * 5], "sFFF.."),
        ([600, *[100] * 7], "sFFFFFFF"),
        ([600, 100, 50, 20, 50], "sFFFF"),
        ([100, 100, 99, 98, 97.1, 96.2, 95.3, 94.5, 93.9, 93.9], "s.......FF"),
        ([(300, FLATTERED), (300, FLATTERED), *[200] * 5], "s.???.."),
        ([(100, UNDERSTATED), (100, UNDERSTATED), 100, 100], "s.?."),
        ([(200, UNDERSTATED), (200, UNDERSTATED), *[100] * 5], "s.FFFFF"),
        ([200, 200, *[(200, FLATTERED)] * 7, 200], "s.???????."),
        ([200, 200, *[(100, UNDERSTATED)] * 7, 100], "s.???????F"),
    ],
)
def test_a_history(values, letters):
    assert "".join(follow(values)) == letters


def test_against_only_the_last_night_neither_a_lucky_one_nor_a_loss_becomes_the_level_for_good():
    assert "".join(follow([200, 200, 230, *[200] * 5, *[190] * 5], count=1)) == "s..FFF..FFFFF"


def test_a_longer_latency_is_the_loss():
    assert "".join(follow([5, 5, 4, 4, 4, 5], "p99")) == "s....F"


@pytest.mark.parametrize("years", [20, pytest.param(200, marks=pytest.mark.long)])
def test_simulated_years_of_nights_with_1_percent_of_noise(years):
    draw = random.Random(1)
    reds, caught, declines = 0, 0, []
    for _ in range(years):
        levels = Levels("iops", 5, 3)

        def status(level, levels=levels):
            reading = Reading("", draw.gauss(level, level / 100))
            found = levels.judge(reading)
            return reading, found and found.ruling.status

        for night in range(365):
            reading, found = status(100)
            reds += found not in (None, "passed")
            caught += night > 0 and status(94)[1] == "failed"
            levels.take(reading)
        # The decline follows that year, and then also begins on a drive's first night.
        for own in (levels, Levels("iops", 5, 3)):
            level = 100
            while (found := status(level, own))[1] != "failed":
                own.take(found[0])
                level *= 0.997
            declines.append(100 - level)
    red_share, caught_share = reds / (365 * years), caught / (364 * years)
    print(f"red: {red_share:.2%}, caught: {caught_share:.1%}, a decline at {max(declines):.1f}% at the latest")
    assert red_share < 0.01
    assert caught_share > 0.95
    assert max(declines) < 8


def course(draw, count):
    """Yield a drive's nights, with gains, losses, drift, noise, single odd nights and cautions."""
    level, drift, noise = 1000, draw.choice((0, 0, -0.004, -0.02)), draw.choice((0, 0.005, 0.02))
    for _ in range(count):
        level *= (1 + drift) * draw.choices((1, 1.2, 0.95, 0.5), (20, 1, 1, 1))[0]
        value = draw.gauss(level, level * noise) * draw.choices((1, 1.5, 0.3), (20, 1, 1))[0]
        yield value, draw.choices((doubts.NONE, FLATTERED, UNDERSTATED), (6, 1, 1))[0]


def test_a_worse_result_never_passes_where_a_better_one_does_not_and_a_sound_drive_recovers():
    for seed in range(600):
        draw = random.Random(seed)
        past = list(course(draw, draw.randrange(1, 20)))
        value, own = past.pop()
        ranks = [list(follow([*past, (value * share, own)]))[-1] for share in (1.3, 1, 0.96, 0.9, 0.2)]
        assert ranks == sorted(ranks, key=lambda letter: letter != "."), seed
        # A sound drive is as fast as on its first night, and as on all others but one.
        values = [1000, *(one for one, _ in past)]
        sound = max(1000, sorted([0, *values])[-2])
        assert list(follow([1000, *past, *[sound] * 5]))[-1] == ".", seed


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """Runs of the drives a and b: together, each alone, on another host, and under changed campaigns."""
    home, a, b = tmp_path_factory.mktemp("originals"), Drive("a", serial="1"), Drive("b", serial="2")
    kinds = {
        "both": ([a, b], {}),
        "a": ([a], {}),
        "b": ([b], {}),
        "renamed": ([b, Drive("c", serial="1", model="a")], {"name": "other", "formats": [{"name": "full"}]}),
        "longer": ([a, b], {"test": {**nights.SOUND, "step": "2min"}}),
    }
    return {
        name: nights.template(home / name, *drives, gates=WITHIN_3, **more) for name, (drives, more) in kinds.items()
    }


@pytest.fixture
def night(tmp_path, originals):
    """Makes and judges a run, and returns the outcome of its gate."""

    def night(day, iops, kind="a", **more):
        return nights.copy(originals[kind], tmp_path, day, iops, **more).manifest().gates[0]

    return night


def damage(run, way):
    if way == "table":
        (run / "averages.csv").write_text((run / "averages.csv").read_text().splitlines()[0] + "\n")
    elif way == "manifest":
        (run / "manifest.json").write_text((run / "manifest.json").read_text()[:2000])
    elif way == "no manifest":
        (run / "manifest.json").rename(run / "lost.json")
    else:
        shutil.rmtree(run)


@pytest.mark.parametrize("seed", [*range(4), *(pytest.param(one, marks=pytest.mark.long) for one in range(4, 60))])
def test_taking_evidence_away_never_turns_a_gate_green_and_accepting_ends_any_red(tmp_path, originals, ssdlab, seed):
    draw, count = random.Random(seed), 9
    courses = zip(course(draw, count), course(draw, count), strict=True)
    for day, ((a, on_a), (b, _)) in enumerate(courses):
        kind = draw.choice(["both", "both", *originals]) if day < count - 2 else "both"
        code = next((one.code for one in on_a), None)
        values = {"a": a * draw.choice((1, 0.8)) if day == count - 1 else a, "b": b, "c": a}
        last = nights.copy(originals[kind], tmp_path, day, values, {"a": code, "c": code})

    def green_drives():
        return {one.device for one in verdict.judge_own(last).drive_verdicts if one.status in ("passed", "skipped")}

    whole = green_drives()
    # Nothing can tell that the latest run was deleted, so the one before this is only damaged.
    for day in draw.sample(range(count - 1), 4):
        way = draw.choice(("table", "manifest", "no manifest", *(["deleted"] if day < count - 2 else [])))
        damage(tmp_path / f"results/night-{day}", way)
        assert green_drives() <= whole, (day, way)
    assert ssdlab("accept", last.path)[0] == 0
    # The first night without the accepted run's caution may be in doubt.
    for day in range(count, count + 1 + bool(code)):
        run = nights.copy(originals["both"], tmp_path, day, values)
    assert run.manifest().verdict == "passed", run.manifest().gates
    for path in sorted(tmp_path.glob("results/*")):
        if path != run.path:
            damage(path, "deleted")
    assert nights.copy(originals["both"], tmp_path, 20, values).manifest().verdict == "passed"


def test_a_loss_stays_red_until_it_is_accepted(tmp_path, night, ssdlab):
    assert [night(day, iops).status for day, iops in enumerate([200, 230, 230, 230])] == ["skipped", *["passed"] * 3]
    for day in (4, 5):
        gate = night(day, 200)
        assert gate.notes == [
            "The baseline is night-3, night-2, night-1, night-0.",
            f"To take this run as the new level: ssdlab accept night-{day}",
        ]
        assert gate.failures == [
            "a on rig1, stock, 4k-write, 16T/16Q write: throughput 200 IOPS, was 230 IOPS (-13.0%)"
        ]
    assert ssdlab("accept", "night-4", "--reason", "new firmware") == (
        0,
        "Rolling baselines now begin with night-4. Its own verdict stays failed.",
    )
    gate = night(6, 200)
    assert (gate.status, gate.notes[0]) == ("passed", "The baseline is night-5, night-4.")
    assert gate.notes[1].endswith(f"accepted night-4 as the new level on {datetime.now(UTC):%Y-%m-%d}: new firmware")
    assert night(7, 190).status == "failed"
    assert [ssdlab("check", f"night-{day}")[0] for day in (3, 4, 5, 6)] == [0, 1, 1, 0]
    assert "1 of 1 failed, accepted night-5" in ssdlab("list")[1]


def test_each_drive_has_its_own_history_whatever_it_and_its_campaign_are_called(night):
    statuses = [night(0, 200).status, night(1, 100, "b").status, night(2, 200).status, night(3, 100, "b").status]
    assert statuses == ["skipped", "skipped", "passed", "passed"]
    gate = night(4, 100, "renamed")
    assert (gate.counts, gate.failures[0].startswith("c on rig2, full")) == ({"failed": 1, "passed": 1}, True)


def test_a_loss_that_comes_with_other_conditions_is_in_doubt_until_it_is_accepted(night, ssdlab):
    night(0, 600, "both")
    for day in range(1, 5):
        gate = night(day, {"a": 100, "b": 600}, "longer")
        assert gate.counts == {"inconclusive": 1, "passed" if day > 1 else "skipped": 1}
        assert "was 600 IOPS (-83.3%), but since night-0, the test's settings differ: step was 60.0" in gate.doubts[0]
        assert ("no history under these conditions. Since night-0" in gate.notes[-1]) == (day == 1)
    assert (ssdlab("accept", "latest")[0], night(5, {"a": 100, "b": 600}, "longer").status) == (0, "passed")


def test_a_matrix_keeps_its_history_when_other_loads_come_and_go(tmp_path):
    matrix = {"method": "matrix", "fill": True, "step": "1min", "precondition": {"min_drive_writes": 0.01}}
    own = [{"name": name, "read_pct": 100, "block_size": size} for name, size in (("kept", "8k"), ("other", "16k"))]
    for day, (keys, iops) in enumerate([({"workloads": ["kept", "other"]}, 600), ({"queue_depths": [1, 32]}, 100)]):
        test = {**matrix, "workloads": ["kept"], **keys}
        original = nights.template(tmp_path / str(day), Drive(), test=[test], workloads=own, gates=WITHIN_3)
        gate = nights.copy(original, tmp_path, day, iops).manifest().gates[0]
    assert (gate.counts, "-83.3%" in gate.failures[0]) == ({"failed": 1, "skipped": 1}, True)


@pytest.mark.parametrize("way", ["table", "manifest", "no manifest"])
def test_damaged_history_is_inconclusive_until_five_results_have_followed(tmp_path, night, way):
    night(0, 600)
    damage(tmp_path / "results/night-0", way)
    # A folder without its manifest goes by the time of its table.
    for path in tmp_path.glob("results/night-0/*"):
        os.utime(path, (0, nights.FIRST_NIGHT.timestamp()))
    gates = [night(day, 600) for day in range(1, 7)]
    assert [gate.status for gate in gates] == [*["inconclusive"] * 5, "passed"]
    assert gates[0].doubts[0].startswith("The run night-0 cannot be read: ")


@pytest.mark.parametrize("way", ["deleted", "table"])
def test_a_level_outlives_the_runs_that_it_came_from(tmp_path, night, way):
    """Each night, all runs are lost but the last."""
    for day, iops in enumerate([200, 200, *[190] * 7]):
        gate = night(day, iops)
        if day > 1:
            assert "190 IOPS, was 200 IOPS" in " ".join(gate.reasons), day
        if day:
            damage(tmp_path / f"results/night-{day - 1}", way)


def test_deleting_an_accepted_run_does_not_bring_the_old_level_back(tmp_path, night, ssdlab):
    assert [night(day, iops).status for day, iops in enumerate([230, 230, 200, 200])][2:] == ["failed"] * 2
    assert (ssdlab("accept", "night-2")[0], night(4, 200).status) == (0, "passed")
    for day in range(3):
        damage(tmp_path / f"results/night-{day}", "deleted")
    assert night(5, 200).status == "passed"


def test_a_failed_run_that_is_judged_again_after_the_runs_before_it_are_gone_still_fails(tmp_path, night):
    assert [night(day, iops).status for day, iops in enumerate([230, 230, 200])] == ["skipped", "passed", "failed"]
    first, last = (RunFolder(tmp_path / f"results/night-{day}") for day in (0, 2))
    assert verdict.judge_own(first).gates[0].status == "skipped"
    for day in range(2):
        damage(tmp_path / f"results/night-{day}", "deleted")
    assert verdict.judge_own(last).gates[0].status == "failed"


def test_what_one_gate_accepts_is_no_level_for_another(tmp_path):
    gates = [{"regression": "3%", "accept": "unwritten_reads"}, *WITHIN_3]
    original = nights.template(tmp_path / "original", Drive(), gates=gates)
    for day in range(6):
        run = nights.copy(original, tmp_path, day, *((300, "unwritten_reads") if day < 2 else (200,)))
    assert [gate.status for gate in run.manifest().gates] == ["failed", "passed"]


def test_a_test_that_failed_after_its_measurement_and_a_damaged_later_run(tmp_path, originals, night, ssdlab):
    night(0, 200)
    run = nights.copy(originals["a"], tmp_path, 1, 200, judged=False)
    with run.editing() as manifest:
        manifest.tests[0].status = "failed"
    status, printed = ssdlab("check", "night-1")
    assert (status, "Gate INCONCLUSIVE" in printed) == (2, True), printed
    assert [night(day, 200).status for day in (2, 3)] == ["passed"] * 2
    damage(tmp_path / "results/night-3", "manifest")
    assert ssdlab("check", "night-2", "--baseline", "last-5")[0] == 0


def test_a_run_that_was_made_while_the_clock_was_ahead_is_an_earlier_run(night, ssdlab):
    ahead = datetime.now(UTC) + timedelta(days=30)
    night(0, 600, created=ahead.isoformat())
    assert [night(day, 100).status for day in (1, 2)] == ["failed", "failed"]
    assert "Run night-2: failed." in ssdlab("check", "latest")[1]
