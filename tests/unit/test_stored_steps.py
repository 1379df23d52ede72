"""A test runs the steps that were stored with its plan, and they are those that it would compile for itself."""

from dataclasses import fields, replace

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.erasure import Erasure, SaturatingTest
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import batches, resume, stored_steps, text
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.compile import define_generator, define_tests
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.plan import Plan
from ansible_collections.ssd.lab.plugins.plugin_utils.results import recording
from support import MIB, SHORT_CBW, brief

MATRIX = {"method": "matrix", "workloads": ["4k"], "rates": ["50%", 1000]}
TESTS = {
    "enterprise": brief(),
    "fast": brief(precondition={"fast": True, "until": "saturated"}),
    "rates": MATRIX,
    "rounds": {"method": "snia-cbw", **SHORT_CBW},
    "replay": {"method": "replay", "traces": "few.csv"},
    "generators": {
        "method": "shared",
        "workloads": ["8k-70-30"],
        "origins": ["local"],
        "generators": 2,
        "threads": [1],
        "queue_depths": [1],
        "volume": {"layout": "jbod"},
    },
    "a template that writes the seed": brief(job_template="seeded.j2"),
}


@pytest.fixture
def planned(bench):
    (bench.home / "few.csv").write_text("1,host,0,Read,8192,4096,1\n2,host,0,Write,0,512,1\n")
    (bench.home / "seeded.j2").write_text("; {{ required.randseed | int % 1000 }}\n[{{ name }}]\n")
    bench.more_devices = [{**bench.device, "name": "other", "file": str(bench.home / "other.img")}]

    def planned(test):
        plan = bench.plan(test, repeats=2)
        plan.create(bench.loaded, "elsewhere 1 1")
        return plan.run, plan.run.manifest()

    return planned


def compiled(manifest, test, generator=None):
    definition = define_generator(manifest, test, generator) if generator else define_tests(manifest, [test])[0]
    return stored_steps.compile_steps(definition)


def read_differently(manifest):
    """As a later version might read the campaign."""
    manifest.campaign.tests[0] = manifest.campaign.tests[0].model_copy(update={"step": 77.0})


@pytest.mark.parametrize("test", TESTS.values(), ids=TESTS)
def test_the_stored_steps_are_a_tests_own(planned, test):
    run, manifest = planned(test)
    runners = [(one, generator) for one in manifest.tests for generator in one.generators or [None]]
    loaded = [stored_steps.load(run, manifest, *runner) for runner in runners]
    assert loaded == [compiled(manifest, *runner) for runner in runners]
    assert len({steps.phases[0].steps[0].labels.seed for steps in loaded}) == len(runners) >= 4
    assert run.manifest() == manifest, "nothing had to be compiled after the plan"
    assert len(list(run.path.glob("steps/*"))) == (4 if "job_template" in test else 2)


@pytest.mark.parametrize("test", TESTS.values(), ids=TESTS)
def test_steps_depend_on_no_more_of_a_layout_than_its_shape(planned, test):
    _, manifest = planned(test)
    record = manifest.tests[0]
    before = compiled(manifest, record)
    others = {field.name for field in fields(record.layout)} - {"name", *stored_steps.SHAPE}
    record.layout = replace(record.layout, **dict.fromkeys(others, 1))
    assert compiled(manifest, record) == before


def test_a_resume_and_a_new_attempt_go_on_from_what_was_stored(planned):
    run, manifest = planned(brief(erase="none"))
    first = manifest.tests[0]
    reused = first.model_copy(update={"erase": Erasure("scratch", "", "none", False, reused=SaturatingTest("r", "4k"))})
    expected = [compiled(manifest, test) for test in (first, reused)]
    assert expected[0] != expected[1]
    recording.fail(run, first.id, "for a reason")
    with run.editing() as manifest:
        read_differently(manifest)
        resume.take_over(Plan.checked(run, manifest, ["rig"]), "elsewhere 2 2")
    manifest = run.manifest()
    again = manifest.tests[0]
    assert (again.attempt, again.costs, manifest.tests[1].costs) == (2, first.costs, first.costs)
    assert compiled(manifest, again) != expected[0]
    assert [stored_steps.load(run, manifest, test) for test in (again, reused)] == expected


def stated(run):
    """All that the plan of a resume says and decides."""
    plan = Plan.checked(run, run.manifest(), ["rig"])
    erases = [one.erase for test in plan.tests for one in batches.planned_devices(plan.run, plan.manifest, test.record)]
    return text.describe(plan), plan.loads(), [test.estimate for test in plan.tests], plan.work_by_host(), erases


@pytest.mark.parametrize(
    "test", [brief(erase="none"), TESTS["replay"], TESTS["generators"]], ids=lambda one: one["method"]
)
def test_a_resume_is_planned_from_the_stored_steps_although_the_method_now_refuses(planned, monkeypatch, test):
    def refuse(*_):
        raise ValueError("a later version does not allow this")

    run, manifest = planned(test)
    with run.editing() as edited:
        for one in edited.tests:
            one.steps = {}
    from_the_method = stated(run)
    assert all(bool(erase.preconditioning) == ("erase" in test) for erase in from_the_method[-1])
    with run.editing() as edited:
        edited.tests = manifest.tests
    monkeypatch.setattr(type(manifest.campaign.tests[0]), "phases", refuse)
    with pytest.raises(LabError, match="a later version"):
        compiled(manifest, manifest.tests[0])
    assert stated(run) == from_the_method


def test_a_failed_test_without_stored_steps_is_described_by_those_that_it_gets(planned):
    run, manifest = planned(brief(erase="none"))
    recording.fail(run, manifest.tests[0].id, "for a reason")
    with run.editing() as edited:
        edited.tests[0].steps, edited.tests[0].asked_preconditioning = {}, None
        read_differently(edited)
        resume.take_over(Plan.checked(run, edited, ["rig"]), "elsewhere 2 2")
    again, other, *_ = run.manifest().tests
    assert again.asked_preconditioning == other.asked_preconditioning is not None
    assert (again.costs["measure"].longest_s, other.costs["measure"].longest_s) == pytest.approx((77.05, 0.55))


def test_a_drive_that_came_out_smaller_gets_steps_for_that_size_and_keeps_them(planned):
    run, _ = planned(brief())
    with run.editing() as manifest:
        test = manifest.tests[0]
        as_planned = compiled(manifest, test)
        test.layout = replace(test.layout, capacity=16 * MIB)
    expected = compiled(manifest, test)
    assert stored_steps.load(run, manifest, test) == expected != as_planned
    manifest = run.manifest()
    read_differently(manifest)
    assert stored_steps.load(run, manifest, manifest.tests[0]) == expected


@pytest.mark.parametrize("damage", ["lost", "cut", "swapped"])
def test_damaged_steps_are_refused_by_the_plan_of_a_resume(planned, damage):
    run, manifest = planned(brief())
    one, other = run.path.glob("steps/*")
    if damage == "lost":
        one.unlink()
    else:
        one.write_bytes(one.read_bytes()[:-20] if damage == "cut" else other.read_bytes())
    with pytest.raises(LabError, match=f"{one.name} is missing or damaged"):
        Plan.checked(run, manifest, ["rig"])
