"""What is left of a test for a later attempt, the rule by which a drive regains its state, and how a run may grow."""

import json
import shutil

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.runner import journal
from ansible_collections.ssd.lab.plugins.module_utils.runner.phase_tracker import PhaseTracker
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.schema.events import DriveState, Health
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis.results import Results
from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb import schema
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import batches, growth, resume, stored_steps
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.loading import load
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.plan import Plan
from ansible_collections.ssd.lab.plugins.plugin_utils.report import verdict
from ansible_collections.ssd.lab.plugins.plugin_utils.results import recording, store
from ansible_collections.ssd.lab.plugins.plugin_utils.results.recording import Preparation
from ansible_collections.ssd.lab.plugins.plugin_utils.run.folder import RunFolder
from support.constructed import LABEL, Drive, construct, list_events

MATRIX = {
    "method": "matrix",
    "fill": True,
    "access": ["random", "sequential"],
    "block_sizes": ["4k", "64k"],
    "threads": [1],
    "queue_depths": [8],
    "settle": {"max_duration": "6min"},
    "precondition": {"max_duration": "1h", "fast": False, "min_drive_writes": 1},
}
LEFT = DriveState({"host_bytes": 1}, "checksum")
STAGES = "[lay]\nrw=write\nbs=128k\nsize=8m\n[read]\nstonewall\nrw=randread\nbs=4k\nruntime=60\ntime_based\n"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return construct(tmp_path_factory.mktemp("matrix"), Drive(), test=MATRIX)


@pytest.fixture
def run(finished, tmp_path):
    return RunFolder(shutil.copytree(finished.path, tmp_path / "results/run"))


def cut_in(run, phase, load=None, left=LEFT):
    """End the journal of the run's test just after that step has begun, and give the test another attempt."""
    (test,) = run.manifest().tests
    path = run.raw(test) / "journal.jsonl"
    lines = path.read_text().splitlines(keepends=True)
    steps = ((at, one) for at, one in enumerate(map(json.loads, lines)) if one["kind"] == "step")
    end = next(at for at, one in steps if one["phase"].startswith(phase) and load in (None, one["labels"].get("load")))
    path.write_text("".join(lines[: end + 1]))
    with run.editing_test(test.id) as (_, stored):
        stored.final_state, stored.phase_results = left, {}
    recording.conclude(run, test.id)
    with run.editing() as manifest:
        resume.take_over(Plan.checked(run, manifest, [test.host]), "elsewhere 2 1")


def rest_of(run):
    """Return the phases that the next attempt runs, on a drive that nobody has touched."""
    manifest = run.manifest()
    (test,) = manifest.tests
    (device,) = batches.planned_devices(run, manifest, test)
    erased = {"name": test.device, "path": "", "method": "any", "purge": False, "is_as_left": bool(device.erase.left)}
    recording.begin(run, test.id, Preparation.from_results([{"erased": [erased]}]))
    manifest = run.manifest()
    return stored_steps.load(run, manifest, manifest.tests[0]).phases


def finish(run, *more):
    """Give the next attempt the journal of all that is left, after these events."""
    phases, (test,) = rest_of(run), run.manifest().tests
    recording.note_course(run, test.id, test.costs, {one.name: one.stop_rule for one in phases if one.stop_rule})
    run.raw(test).mkdir()
    events = [*more, *list_events(Drive(), test, phases, 1.8e9, run.raw(test))]
    (run.raw(test) / "journal.jsonl").write_text("".join(map(journal.line_of, events)))
    recording.conclude(run, test.id)


def names(phases):
    """Settling phases are numbered on from those of earlier attempts, so their numbers are left out here."""
    steps = ((phase.name.partition("-")[0], step) for phase in phases for step in phase.steps)
    return [step.labels.load if name == "measure" else name for name, step in steps]


def random(*loads):
    return [f"{load.replace(' ', '-random-')}, 1T/8Q" for load in loads]


WRITES = [*random("4k write"), "settle", *random("64k write")]


@pytest.mark.parametrize(
    ("phase", "load", "left", "expected"),
    [
        ("measure", "64k-sequential-write, 1T/8Q", LEFT, ["settle", "64k-sequential-write, 1T/8Q", "precondition"]),
        ("precondition", None, LEFT, ["fill", "precondition", *random("4k read", "64k read"), *WRITES]),
        ("measure", *random("64k read"), LEFT, ["recondition", *random("64k read"), *WRITES]),
        ("measure", *random("64k read"), None, ["fill", "precondition", *random("64k read"), *WRITES]),
        ("settle-3", None, LEFT, WRITES[1:]),
        ("measure", *random("64k write"), LEFT, WRITES[1:]),
        ("measure", *random("64k write"), None, ["fill", "precondition", *WRITES[1:]]),
    ],
)
def test_a_later_attempt_takes_the_shortest_way_to_its_next_load(run, phase, load, left, expected):
    cut_in(run, phase, load, left)
    phases = rest_of(run)
    assert names(phases)[: len(expected)] == expected
    # A drive that has only been filled has no state to regain.
    is_regained = expected[0] in ("recondition", "settle") and "precondition" not in expected
    assert names([one for one in phases if one.stop_rule and one.stop_rule.regains]) == expected[:is_regained]
    assert {step.labels.settled_in for one in phases for step in one.steps} - {None} <= {one.name for one in phases}
    numbers = [step.number for one in phases for step in one.steps]
    first = run.manifest().tests[0].earlier.last_step + 1
    assert numbers == list(range(first, first + len(numbers)))


def test_a_later_stage_of_a_job_file_gets_the_writes_of_the_stage_before_it(tmp_path):
    (tmp_path / "stages.fio").write_text(STAGES)
    test = {"method": "matrix", "workloads": ["mine"], "precondition": False}
    run = construct(tmp_path, Drive(), test=test, workloads=[{"name": "mine", "job_file": "stages.fio"}])
    cut_in(run, "measure", "mine, read, 1T/1Q", None)
    rewrite, measure = rest_of(run)
    assert (rewrite.name, rewrite.steps[0].labels.measured, len(measure.steps)) == ("rewrite", False, 1)


@pytest.mark.parametrize(
    ("course", "least_minutes"),
    [([1.0] * 60, 5), ([3.0] * 20 + [1.0] * 40, 25), ([1.3] * 60, None)],
    ids=["as it was", "rested", "never as slow again"],
)
def test_a_drive_has_regained_its_state_only_at_its_former_speed_and_after_two_spares(run, course, least_minutes):
    cut_in(run, "measure", *random("64k read"))
    phase, capacity = rest_of(run)[0], run.manifest().tests[0].layout.capacity
    assert phase.stop_rule.former_iops == pytest.approx(100_000, rel=0.02)
    assert phase.stop_rule.drive_writes == pytest.approx(0.3)
    tracker, minutes = PhaseTracker(phase, phase.stop_rule, capacity), 0
    for share in course:
        if not tracker.is_over:
            minutes += 1
            tracker.take_interval({"iops": share * 1e5, "write_bytes_per_s": share * 4096e5}, 60, 0)
    assert tracker.result().variables["IOPS"].steady == bool(least_minutes)
    assert minutes == (least_minutes or len(course))


def test_a_caution_on_an_earlier_attempt_stays_on_the_loads_that_it_kept(tmp_path):
    run = construct(tmp_path, Drive(sample=lambda _: {"temperature_c": 80, "throttled": True}), test=MATRIX)
    cut_in(run, "measure", *random("64k read"))
    assert "throttled" not in run.manifest().tests[0].cautions
    results = Results.read([run])
    (test,) = results.manifest.tests
    assert (len(results.measured(test)), "throttled" in test.cautions) == (5, True)


def test_health_that_changed_in_an_attempt_which_crashed_is_not_lost(tmp_path):
    run = construct(tmp_path, Drive(), test=MATRIX, gates=[{"metric": "new_bad_user_blocks", "max": 0}])
    first = run.raw(run.manifest().tests[0]) / "journal.jsonl"
    first.write_text(journal.line_of(Health(1.7e9, "drive", {"bad_user_blocks": 0})) + first.read_text())
    cut_in(run, "measure", *random("64k write"))
    finish(run, *[Health(1.8e9, "drive", {"bad_user_blocks": 7})] * 2)
    (gate,) = verdict.judge_own(run).gates
    assert (gate.status, "is 7" in gate.failures[0]) == ("failed", True)


def test_loads_from_before_a_preconditioning_that_was_cut_short_have_no_say_in_the_saturation(run):
    cut_in(run, "precondition")
    finish(run)
    (test,) = Results.read([run]).manifest.tests
    assert (test.saturated, "not_saturated" in test.cautions) == (True, False)


def test_a_test_that_has_found_a_fault_keeps_no_load_for_any_history(tmp_path):
    run = construct(tmp_path, Drive(sample=lambda minute: {"media_errors": minute // 50}), test=MATRIX)
    (test,) = (manifest := run.manifest()).tests
    assert test.faults
    assert not list(schema.result_lines(manifest, [test], store.read(run, "averages")))


@pytest.mark.parametrize("has_rebooted", [False, True])
def test_a_burst_is_erased_after_a_crash_that_may_have_hidden_its_first_writes(tmp_path, has_rebooted):
    run = construct(tmp_path, Drive(), test={"method": "burst", "workloads": ["4k"], "fill": True, "queue_depths": [1]})
    with run.editing() as manifest:
        manifest.tests[0].rebooted = has_rebooted
    cut_in(run, "measure")
    assert (names(rest_of(run))[0] == "fill") == has_rebooted


def grow(run, *tests, **campaign):
    source = run.path.parent.with_name("grown.yml")
    source.write_text(json.dumps({"name": "campaign", "description": LABEL, "tests": tests, **campaign}))
    resume.check_same(run, loaded := load(str(source)), {}, {})
    with run.editing() as manifest:
        growth.grow(run, manifest, loaded, {})
        resume.take_over(Plan.checked(run, manifest, list(manifest.hosts)), "elsewhere 2 1")
        growth.keep(run, manifest)


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({"block_sizes": ["4k", "64k", "256k"], "access": ["random"]}, None),
        ({"queue_depths": [8, 16], "step": "30s"}, None),
        ({"rates": [1000]}, None),
        ({"read_pcts": [100, 0, 70]}, ["fill", "settle", "4k-sequential-70-30, 1T/8Q", "settle"]),
    ],
    ids=["a load less", "another step", "the peaks less", "a further mix"],
)
def test_a_run_takes_further_loads_and_no_change_of_those_that_it_has(run, more, expected):
    with run.editing() as manifest:
        manifest.tests[0].final_state = LEFT
    before = run.manifest_path.read_bytes()
    if expected is None:
        with pytest.raises(LabError, match=r"cannot be resumed|would no longer have the load"):
            grow(run, {**MATRIX, **more})
        assert run.manifest_path.read_bytes() == before
    else:
        grow(run, {**MATRIX, **more})
        # The drive has been preconditioned since its fill, and these loads need a drive that has not.
        assert names(rest_of(run))[:4] == expected


def test_a_run_takes_further_repeats_workloads_and_traces(tmp_path):
    sweep = {"method": "enterprise", "workloads": ["4k"], "fill": False, "precondition": {"duration": "10min"}}
    run = construct(tmp_path, Drive(), test=sweep)
    grow(run, {"method": "replay"}, {**sweep, "workloads": ["8k-70-30", "4k"], "repeats": 2})
    manifest = run.manifest()
    assert [(test.id[5:7], test.workload, test.repeat, test.status) for test in manifest.tests] == [
        ("01", "4k", 1, "ok"),
        ("02", "synthetic-mail", 1, "pending"),
        ("03", "8k-70-30", 1, "pending"),
        ("04", "8k-70-30", 2, "pending"),
        ("05", "4k", 2, "pending"),
    ]
    assert [manifest.method_of(test).method for test in manifest.tests[:2]] == ["enterprise", "replay"]
    assert len(list(run.path.glob("traces/*"))) == 1
