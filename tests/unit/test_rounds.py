"""The runner's loops, on scripted figures."""

from dataclasses import replace

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.runner import journal
from ansible_collections.ssd.lab.plugins.module_utils.runner.schedule import Schedule
from ansible_collections.ssd.lab.plugins.module_utils.schema.devices import Entry
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.schema.events import Point, Verdict
from ansible_collections.ssd.lab.plugins.module_utils.schema.labels import Labels
from ansible_collections.ssd.lab.plugins.module_utils.schema.layout import Layout
from ansible_collections.ssd.lab.plugins.module_utils.schema.spec import (
    Choice,
    Job,
    Phase,
    Spec,
    Step,
    StopRule,
    Tracked,
)
from ansible_collections.ssd.lab.plugins.plugin_utils.fio import render
from ansible_collections.ssd.lab.plugins.plugin_utils.run import journals

BOTH = StopRule("snia", [Tracked("a", 0), Tracked("b", 1)], until=["steady"])


def steps(count):
    job = render.job("[{{ name }}]\nwrite_lat_log=io", "001-x", {"filename": "/001-x", "randseed": "7"}, {})
    labels = Labels(1, 1, 0, "random", 1000, seed=7)
    return [
        Step(1 + slot, "001-x", [Job(None, labels, 4096, True)], job, labels, 1, slot=slot) for slot in range(count)
    ]


def spec(*phases):
    return Spec("fio", Entry("d"), Layout("stock", 1000, 512, "none"), list(phases))


def play(folder, measure, *phases):
    """`measure` gives a step's IOPS, or those and its latency. Return the steps that ran, and the verdicts."""
    schedule, ran = Schedule(Spec.from_json(spec(*phases).to_json()), journal.Journal(folder)), []
    while scheduled := schedule.peek():
        schedule.advance()
        ran.append((scheduled.phase, scheduled.step.round, scheduled.step.slot))
        iops, latency = found if isinstance(found := measure(scheduled.step), tuple) else (found, 1)
        schedule.take(scheduled, {"iops": iops, "lat_mean_us": latency, "write_bytes_per_s": iops}, 1)
    assert schedule.is_finished
    return ran, [event.result for event in journals.read(folder) if isinstance(event, Verdict)]


def test_all_variables_must_pass_in_the_same_window_and_the_round_is_finished(tmp_path):
    def measure(step):
        return 900 if (step.slot, step.round) in ((0, 6), (1, 2)) else 100

    ran, (verdict,) = play(tmp_path, measure, Phase("p", steps(3), 25, BOTH))
    assert ran == [("p", number, slot) for number in range(1, 12) for slot in range(3)]
    assert verdict.window == (7, 11)
    assert [one.steady for one in verdict.variables.values()] == [True, True]


def test_the_cap_ends_rounds_that_never_settle(tmp_path):
    ran, (verdict,) = play(tmp_path, lambda step: 100 * 2 ** (step.slot * step.round), Phase("p", steps(2), 25, BOTH))
    assert (len(ran), verdict.window) == (50, (21, 25))
    assert [one.steady for one in verdict.variables.values()] == [True, False]


@pytest.mark.parametrize(
    ("change", "rounds"),
    [({}, 5), ({"after_values": 9}, 9), ({"until": ["steady", "saturated"], "min_drive_writes": 4}, 16)],
)
def test_what_else_the_rounds_wait_for(tmp_path, change, rounds):
    """Only the first variable's own writes count towards saturation."""
    ran, _ = play(tmp_path, lambda step: 250, Phase("p", steps(2), 25, replace(BOTH, **change)))
    assert ran[-1] == ("p", rounds, 1)


@pytest.mark.parametrize(("share", "limit", "slots"), [(1, 5000, [2]), (0.5, 5000, [1]), (1, 10**6, [3]), (1, 5, [])])
def test_a_step_is_chosen_by_the_windows_averages(tmp_path, share, limit, slots):
    def measure(step):
        return (9e9, 1) if step.round == 1 else [(100, 10), (520, 100), (1000, 4999), (2000, 5000)][step.slot]

    chosen = Phase("chosen", steps(4), choice=Choice("p", [0, 1, 2, 3], 0, share, limit))
    ran, _ = play(tmp_path, measure, Phase("p", steps(4), 25, BOTH), chosen)
    assert [slot for phase, _, slot in ran if phase == "chosen"] == slots
    skips = [event.notes for event in journals.read(tmp_path) if isinstance(event, Point)]
    assert skips == ([] if slots else [["no load had a mean latency under 0.005 ms"]])


def test_a_later_round_has_its_own_name_seed_and_logs_and_the_same_target():
    second, third = (steps(1)[0].in_round(number, 4) for number in (2, 3))
    assert (
        second.job_text(["/001-x"])
        == f"[005-x]\nwrite_lat_log=005-x.io\nfilename=/001-x\nrandseed={second.labels.seed}\n"
    )
    assert (third.number, len({7, second.labels.seed, third.labels.seed})) == (9, 3)


def test_a_replay_is_aimed_at_the_name_that_its_device_has_now():
    job = render.job("[{{ name }}]", "001-x", {"filename": "/planned", "replay_redirect": "/planned"}, {})
    assert render.with_logs(job, ["log"]).text("001-x", 1, ["/a:b"]).splitlines() == [
        *("[global]", "filename=/a\\:b", "replay_redirect=/a:b"),
        *("", "[001-x]", "read_iolog=input/log"),
    ]


@pytest.mark.parametrize(
    ("paths", "words"), [(["/a", "/b"], "is for 1 targets"), (["/a\nfilename=/b"], "cannot be given")]
)
def test_targets_that_the_jobs_do_not_fit_are_refused(paths, words):
    with pytest.raises(LabError, match=words):
        spec(Phase("p", steps(1))).check_jobs(paths)
