"""One verdict for a run, and one for each of its drives. The runs are constructed."""

from xml.etree import ElementTree as ET

import pytest

from support import nights
from support.constructed import Drive

AGAINST = {"regression": "5%", "against": "incumbent"}


@pytest.fixture(scope="module")
def single(tmp_path_factory):
    return nights.template(tmp_path_factory.mktemp("single"), Drive(), gates=[{"regression": "3%"}, {"min": 50}])


@pytest.fixture(scope="module")
def rivals(tmp_path_factory):
    drives = map(Drive, ("incumbent", "fast", "slow", "limited"))
    return nights.template(tmp_path_factory.mktemp("rivals"), *drives, gates=[AGAINST])


def in_files(run):
    junit = ET.parse(run.path / "junit.xml")
    properties = {one.get("name"): one.get("value") for one in junit.iterfind(".//property")}
    failures = [one.get("type") for one in junit.iterfind(".//failure")]
    return (run.path / "summary.md").read_text().splitlines()[0].partition(": ")[2], properties, failures


@pytest.mark.parametrize(
    ("iops", "caution", "word", "status"),
    [(100, None, "passed", 0), (90, None, "failed", 1), (90, "host_cpu", "inconclusive", 1)],
)
def test_all_agree_on_a_run_that_its_playbook_did_not_judge(tmp_path, single, ssdlab, iops, caution, word, status):
    nights.copy(single, tmp_path, 0, 100)
    run = nights.copy(single, tmp_path, 1, iops, caution, judged=False)
    assert ssdlab("list")[1].endswith("1 of 1 not judged")
    checked, printed = ssdlab("check", "night-1")
    assert (checked, printed.endswith(f"Run night-1: {word}.")) == (status, True)
    assert ssdlab("list")[1].endswith(f"1 of 1 {word}")
    assert in_files(run) == (word, {"verdict": word}, [word] * status)
    assert ssdlab("report", "night-1")[0] == 0
    assert f"<h3>Gates: {2 - status} of 2 {word}</h3>" in (run.path / "report.html").read_text()


def test_another_baseline_leaves_the_runs_own_verdict_as_it_is(tmp_path, single, ssdlab):
    nights.copy(single, tmp_path, 0, 100)
    run = nights.copy(single, tmp_path, 1, 90)
    stored = run.manifest_path.read_bytes()
    words = "passed against no baseline; the run's own verdict is failed"
    status, printed = ssdlab("check", "night-1", "--baseline", "none")
    assert (status, printed.endswith(f"{words}.")) == (0, True), printed
    assert in_files(run) == (words, {"verdict": "passed", "judged_against": "no baseline", "own_verdict": "failed"}, [])
    assert run.manifest_path.read_bytes() == stored
    assert ssdlab("check", "night-1")[0] == 1
    assert in_files(run)[0] == "failed"


def test_a_fixed_baseline_that_is_damaged_or_has_nothing_in_common_is_inconclusive(tmp_path, single, rivals, ssdlab):
    base = nights.copy(rivals, tmp_path, 0, 100)
    nights.copy(single, tmp_path, 1, 100)
    status, printed = ssdlab("check", "night-1", "--baseline", "night-0")
    assert (status, "The baseline night-0 has no result in common with this run." in printed) == (1, True), printed
    assert ssdlab("compare", "night-0", "night-1")[0] == 1
    base.table("averages").write_text("")
    status, printed = ssdlab("check", "night-1", "--baseline", "night-0")
    assert (status, "The baseline cannot be read" in printed, "Gate passed: iops at least" in printed) == (
        1,
        True,
        True,
    )


def test_no_drive_passes_beside_a_gate_that_could_not_be_judged(tmp_path, rivals, ssdlab):
    (tmp_path / "gates.yml").write_text("tests: [{method: matrix}]\ngates: [{min: 1}, {regression: 3%}]")
    nights.copy(rivals, tmp_path, 0, 600).table("averages").write_text("")
    nights.copy(rivals, tmp_path, 1, 100)
    printed = ssdlab("check", "night-1", "--campaign", "gates.yml", "--baseline", "night-0")[1]
    assert (printed.count("Drive inconclusive"), "Drive passed" in printed) == (4, False)


def test_candidates_on_other_hosts_are_held_against_the_incumbent(tmp_path, rivals, ssdlab):
    speeds = {"incumbent": 1000, "fast": 1200, "slow": 800, "limited": 800}
    run = nights.copy(rivals, tmp_path, 0, speeds, {"limited": "host_cpu"}, baseline=None)
    status, printed = ssdlab("check", "night-0")
    assert (status, "Gate FAILED: iops within 5% of incumbent, on 1 of 3 results" in printed) == (1, True), printed
    load = "stock, 4k-write, 16T/16Q write: throughput"
    for words in (
        f"Drive failed: slow on rig3 {load} 800 IOPS is 0.80 times that of incumbent, 1,000 IOPS (-20.0%)",
        f"Drive inconclusive: limited on rig4 {load} 800 IOPS",
        f"Drive passed: fast on rig2 {load} 1,200 IOPS is 1.20 times that of incumbent",
    ):
        assert words in printed
    assert "- Drive failed: slow on rig3\n  - stock" in (run.path / "summary.md").read_text()
    pairs = (word for name in ("fast", "rig3/slow", "limited") for word in ("--pair", f"incumbent={name}"))
    status, printed = ssdlab("compare", "night-0", *pairs)
    assert status == 0
    for words in (
        "fast on rig2 against incumbent on rig1: better in 1 of 2 figures, and worse in none.",
        f"slow on rig3 against incumbent on rig1: worse in 1 of 2 figures, and better in none. {load} 800 IOPS is 0.80",
        "limited on rig4 against incumbent on rig1: inconclusive.",
    ):
        assert words in printed
    assert "Inconclusive</span> limited on rig4" in (run.path / "comparison.html").read_text()
    assert ssdlab("compare", "night-0")[0] == ssdlab("compare", "night-0", "--pair", "fast=fast")[0] == 1
