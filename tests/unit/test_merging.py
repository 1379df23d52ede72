"""Making one run of its parts, on constructed runs."""

import json
import shutil

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import names, resume
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.plan import Plan
from ansible_collections.ssd.lab.plugins.plugin_utils.run.folder import RunFolder
from support import read_manifest, read_table
from support.constructed import NIGHTLY, Drive, construct

GATES = [{"metric": "iops", "outlier": "5%"}]
DRIVES = [Drive(model="M", serial=f"S{at}", level=lambda _, at=at: 70_000 if at == 3 else 100_000) for at in range(4)]


def part(home, name, first, count, slices=2, **campaign):
    more = {"test": NIGHTLY, "gates": GATES, "seed": 1, **campaign}
    run = construct(home, *DRIVES[first : first + count], run_id=name, first_host=first + 1, **more)
    with run.editing() as manifest:
        manifest.slices, manifest.slice_of = slices, "fleet" if slices > 1 else None
    return run


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    home = tmp_path_factory.mktemp("parts")
    part(home, "fleet-slice-rig1", 0, 2)
    part(home, "fleet-slice-rig3", 2, 2)
    part(home, "alone", 0, 4, slices=1)
    return home / "results"


@pytest.fixture
def results(made, tmp_path):
    return shutil.copytree(made, tmp_path / "results")


def test_slices_merge_to_the_very_tables_and_gates_of_one_run(results, ssdlab):
    status, said = ssdlab("check", "fleet-slice-rig3")
    assert (status, "`ssdlab merge` does that over all 2 slices" in said) == (1, True)
    status, said = ssdlab("merge", "--run-id", "fleet")
    assert (status, "Drive failed: drive on rig4" in said) == (1, True)
    assert ssdlab("check", "alone")[0] == 1
    whole, alone = read_manifest(results / "fleet"), read_manifest(results / "alone")
    assert (whole["gates"], whole["drive_verdicts"]) == (alone["gates"], alone["drive_verdicts"])
    for _ in range(2):
        for table in ("points", "intervals", "averages", "telemetry"):
            # Constructed tests of one kind share the seeds of the first.
            merged = [{**row, "seed": ""} for row in read_table(results / "fleet", table)]
            assert merged == [{**row, "run": "fleet", "seed": ""} for row in read_table(results / "alone", table)]
        assert ssdlab("tables", "fleet")[0] == 0


def test_a_missing_slice_is_named_and_does_not_pass_until_it_is_merged_too(results, ssdlab):
    status, said = ssdlab("merge", "fleet-slice-rig1", "--run-id", "fleet")
    assert (status, "Missing: 1 of the 2 slices; the run has only fleet-slice-rig1" in said) == (2, True)
    assert ssdlab("check", "fleet")[0] == 2
    assert ssdlab("merge", "fleet-slice-rig3", "fleet-slice-rig1", "--run-id", "fleet")[0] == 1
    status, said = ssdlab("merge", "fleet-slice-rig1", "--run-id", "fleet")
    assert (status, "from a run fleet-slice-rig3 that is not among these parts" in said) == (2, True)
    assert len(read_manifest(results / "fleet")["hosts"]) == 4


def test_hosts_that_a_limit_left_out_of_all_parts_are_missing(results, ssdlab):
    with RunFolder(results / "alone").editing() as manifest:
        manifest.left_out = ["rig9"]
    status, said = ssdlab("merge", "alone", "--run-id", "fleet")
    assert (status, "Missing: no part has the host rig9" in said) == (2, True)
    assert ssdlab("merge", "alone", "--run-id", "fleet", "--slices", "1")[0] == 2
    status, said = ssdlab("merge", "alone", "--run-id", "fleet", "--without", "rig[89]")
    assert (status, "It was merged without rig9." in said) == (1, True)


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ("fleet-slice-rig1 fleet-slice-rig1 --run-id x", "the part fleet-slice-rig1 is named twice"),
        ("fleet-slice-rig1 alone --slices 2 --run-id x", "the host rig2 is in both fleet-slice-rig1 and alone"),
        ("fleet-slice-rig1 nowhere --run-id x", "the part nowhere is missing"),
        ("fleet-slice-rig1 fleet-slice-rig3 --slices 1 --run-id x", "there are 2 parts, and the run has 1 slice"),
        ("fleet-slice-rig1 fleet-slice-rig3 --run-id alone", "is a run of its own, which is never overwritten"),
        ("--run-id other", "there is no slice of the run other"),
    ],
)
def test_parts_that_are_not_one_run_are_refused_and_nothing_is_written(results, ssdlab, words, problem):
    before = {path: path.stat().st_mtime_ns for path in results.glob("*/*")}
    status, said = ssdlab("merge", *words.split())
    assert (status, problem in said) == (2, True), said
    assert {path: path.stat().st_mtime_ns for path in results.glob("*/*")} == before


def test_another_campaign_and_one_drive_under_two_hosts_are_refused(results, tmp_path, ssdlab):
    other = construct(tmp_path, DRIVES[0], test={**NIGHTLY, "step": "2min"}, run_id="other", first_host=7, gates=GATES)
    status, said = ssdlab("merge", "fleet-slice-rig1", other.path, "--slices", "2", "--run-id", "x")
    assert status == 2
    assert "the drive M S0 is in both fleet-slice-rig1 and other" in said
    assert "from fleet-slice-rig1 to other, the campaign's tests[0].step was 60.0 and is 120.0" in said


def test_a_slice_is_found_by_its_hosts_and_takes_none_of_another(results):
    assert names.slice_id(str(results), "fleet", ["rig0", "rig2"]) == "fleet-slice-rig1"
    assert names.slice_id(str(results), "fleet", ["rig6", "rig5"]) == "fleet-slice-rig5"
    assert names.slice_id(str(results), "time-slice-test", ["rig1"]) == "time-slice-test-slice-rig1"
    with pytest.raises(LabError, match="in the slices fleet-slice-rig1 and fleet-slice-rig3"):
        names.slice_id(str(results), "fleet", ["rig2", "rig3"])
    with pytest.raises(LabError, match="does not have the host rig1; resume it with --limit rig3,rig4"):
        resume.check_own_hosts(RunFolder(results / "fleet-slice-rig3").manifest(), ["rig1", "rig3"])


def test_a_merged_run_is_broken_once_its_slice_measures_more(results, ssdlab):
    assert ssdlab("merge", "--run-id", "fleet")[0] == 1
    run = RunFolder(results / "fleet-slice-rig1")
    with run.editing() as manifest:
        manifest.tests[0].status = "failed"
        resume.take_over(Plan.checked(run, manifest, ["rig1"]), "elsewhere 2 1")
    assert not (results / "fleet/summary.md").exists()
    status, said = ssdlab("check", "fleet")
    assert (status, "since the merge; merge it again" in said) == (2, True)
    assert ssdlab("merge", "--run-id", "fleet")[0] == 2
    assert [run["run"] for run in json.loads(ssdlab("status", "--json")[1])["runs"]] == ["fleet-slice-rig1"]


def test_history_has_the_merged_run_and_not_its_parts(results, ssdlab):
    for name in ("fleet-slice-rig1", "fleet-slice-rig3"):
        with RunFolder(results / name).editing() as manifest:
            manifest.slices = 1
    assert ssdlab("merge", "fleet-slice-rig1", "fleet-slice-rig3", "--run-id", "fleet")[0] == 1
    assert "2 runs" in ssdlab("trend")[1]
