"""The incumbent, the verdict on each drive, and the decision that a page opens on. The runs are constructed."""

import csv

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils import cautions
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis import foresight, gates
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis.results import FOR_GATES, Results
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign.gates import Gate
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import checks, resume
from ansible_collections.ssd.lab.plugins.plugin_utils.report import build, decision, verdict
from support import nights, read_table, shipped
from support.constructed import Drive, plan

CLAIMED = {"write_iops": "100k"}
DATASHEET = {**CLAIMED, "read_iops": "1M", "read_bandwidth": "6GB/s", "write_bandwidth": "4GB/s"}
GATES = [
    {"name": "datasheet", "of_claimed": "90%"},
    {"name": "rival", "regression": "10%", "against": "incumbent"},
    {"name": "floor", "min": "60k"},
]


def drive(name, iops=100_000, **more):
    return Drive(name, level=lambda _: iops, **more)


def decided(home, *drives, **campaign):
    run = nights.template(home, *drives, **{"gates": GATES, "incumbent": "incumbent", **campaign})
    verdict.judge(run)
    return run, decision.decide(Results.read([run]))


def qualification(home, *drives):
    tests, rest = shipped.campaign("qualification")
    del rest["description"]
    found, loaded = plan(home, *drives, test=tests, **rest)
    checks.check_run_gates(found.manifest, loaded.campaign.gates, found.loads())
    return found


def test_qualification_prepares_each_drive_once_and_spares_the_incumbent_the_check_of_its_data(tmp_path):
    found = qualification(tmp_path, drive("new"), drive("Incumbent"))
    tests = [(one.record.device, one.record.method) for one in found.tests]
    assert tests == [("new", "integrity"), ("new", "matrix"), ("Incumbent", "matrix")]
    phases = found.tests[1].definition.compiled()
    assert [phase.name for phase in phases].count("precondition") == 1
    loads = [step.labels for phase in phases for step in phase.steps if step.labels.measured]
    assert len(loads) == 17
    assert {one.workload for one in loads if one.rate} == {"random-read", "random-70-30"}
    assert list(foresight.warn_of_gates(found)) == []


def test_qualification_refuses_a_drive_with_neither_a_datasheet_nor_an_incumbent(tmp_path):
    with pytest.raises(LabError, match="incumbant on rig2 has nothing to judge its speed by"):
        qualification(tmp_path, drive("new", claimed=DATASHEET), drive("incumbant"))
    with pytest.raises(LabError, match="judge its read_iops, read_bandwidth, write_bandwidth by"):
        qualification(tmp_path, drive("new", claimed=CLAIMED))
    (warning,) = foresight.warn_of_gates(qualification(tmp_path, drive("new", claimed=DATASHEET)))
    assert warning.startswith("No device is named incumbent")


def test_each_candidate_is_decided_by_its_own_gates_and_the_incumbent_by_none(tmp_path):
    candidates = (
        drive("sound", claimed=CLAIMED),
        drive("boaster", claimed={"write_iops": "200k"}),
        drive("slow", 70_000),
    )
    _, found = decided(tmp_path, drive("incumbent", claimed={"write_iops": "1M"}), *candidates)
    assert found.headline == "Failed: of 3 drives, 2 failed, 1 passed"
    assert [(card.verdict, card.title, [line.topic for line in card.lines]) for card in found.cards] == [
        ("failed", "boaster on rig3", ["datasheet"]),
        ("failed", "slow on rig4", ["rival"]),
        ("passed", "sound on rig2", ["datasheet", "rival", "floor"]),
    ]
    assert found.cards[0].lines[0].text == "Random 4 KiB writes: 100,000 IOPS is 50% of the claim of 200,000 IOPS"
    assert found.remarks == ["Measured only as the incumbent: incumbent on rig1."]


def test_without_the_incumbent_its_gate_is_skipped_and_a_drive_that_claims_nothing_is_in_doubt(tmp_path):
    run, found = decided(tmp_path, drive("sound", claimed=CLAIMED), drive("silent"))
    assert [(card.verdict, card.title) for card in found.cards] == [
        ("inconclusive", "silent on rig2"),
        ("passed", "sound on rig1"),
    ]
    assert "`claimed`" in found.cards[0].notes[0]
    assert found.remarks == ["Skipped: rival. The run has no device incumbent."]
    with run.editing() as manifest:
        manifest.left_out_incumbents = ["rig8"]
    assert verdict.judge_own(run).gates[1].doubts == ["The run has no device incumbent, and lacks rig8."]
    with run.editing() as manifest:
        manifest.left_out_incumbents = []
        manifest.missing["rig9"] = "rig9 cannot be reached"
    assert [gate.status for gate in verdict.judge_own(run).gates][1] == "inconclusive"


def test_a_doubt_says_what_would_settle_it(tmp_path):
    _, found = decided(tmp_path, drive("held", 50_000, cpu_pct=100), gates=GATES[2:])
    assert found.headline == "held on rig1 is inconclusive"
    assert found.cards[0].notes == ["Give the load more threads and CPUs, or use a faster host."]


def test_each_caution_that_can_leave_a_doubt_has_a_remedy():
    bearing = {code for code, kind in cautions.REGISTRY.items() if kind.flatters or kind.understates}
    assert bearing == cautions.REMEDIES.keys()


def test_a_drive_has_not_passed_while_a_test_that_no_gate_selects_is_unfinished(tmp_path):
    tests = [nights.SOUND, {**nights.SOUND, "workloads": ["8k-70-30"]}]
    run, found = decided(tmp_path, drive("one"), test=tests, gates=[{"min": "60k", "workload": "4k-write"}])
    assert found.headline == "one on rig1 passed"
    with run.editing() as manifest:
        manifest.tests[1].status = "interrupted"
        manifest.settle_status()
    verdict.judge(run)
    found = decision.decide(Results.read([run]))
    assert found.headline == "The run is incomplete: one on rig1 is inconclusive"
    assert "lab_run_id=constructed" in found.cards[0].notes[0]


@pytest.mark.parametrize(
    ("phase", "cells", "expected"),
    [
        ("fill", {}, ("passed", "passed")),
        ("precondition", {}, ("failed", "passed")),
        ("measure", {"status": "interrupted"}, ("failed", "failed")),
        ("measure", {"status": "interrupted", "attempt": "0"}, ("failed", "failed")),
    ],
)
def test_a_stall_outside_the_results_fails_a_limit_on_stalls(tmp_path, phase, cells, expected):
    run = nights.template(tmp_path, drive("one"))
    rows = read_table(run.path, "points")
    next(row for row in rows if row["phase"] == phase).update(longest_stall_s="3", **cells)
    with run.table("points").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    held = [Gate(metric="longest_stall", max="1s", **keys) for keys in ({}, {"phase": "measure"})]
    assert tuple(gate.status for gate in gates.judge(run, Results.read([run], FOR_GATES), held, None).gates) == expected


def with_media_errors(run):
    with run.editing() as manifest:
        manifest.tests[0].media_errors = {manifest.tests[0].device: 1}
    return run


def test_a_faulty_incumbent_passes_no_candidate(tmp_path):
    run, found = decided(tmp_path, drive("incumbent"), drive("new"))
    assert found.headline == "new on rig2 passed"
    verdicts = verdict.judge_own(with_media_errors(run)).drive_verdicts
    assert {one.device: one.status for one in verdicts} == {"incumbent": "failed", "new": "inconclusive"}


def test_a_drive_that_is_not_held_against_the_incumbent_needs_its_claims(tmp_path):
    narrowed = [GATES[0], {**GATES[1], "host": "rig2"}]
    _, found = decided(tmp_path, drive("incumbent"), drive("held"), drive("free", 20_000), gates=narrowed)
    assert [(card.verdict, card.title) for card in found.cards] == [
        ("inconclusive", "free on rig3"),
        ("passed", "held on rig2"),
    ]


def test_a_faulty_drive_of_a_run_without_gates_keeps_a_joint_report_from_being_green(tmp_path):
    sound, _ = decided(tmp_path / "a", drive("a"), gates=GATES[2:])
    faulty = with_media_errors(nights.template(tmp_path / "b", drive("b"), run_id="second"))
    assert decision.decide(Results.read([sound, faulty])).verdict == "failed"
    build.build([sound, faulty], tmp_path / "joint.html")
    assert "A drive has failed" in (tmp_path / "joint.html").read_text()


def test_a_pass_names_the_gates_that_were_changed_or_skipped_and_the_cautions_that_were_passed_over(tmp_path):
    loose = [GATES[0], {**GATES[1], "accept": "host_cpu", "regression": "60%"}]
    run, found = decided(tmp_path, drive("incumbent"), drive("new", 50_000), gates=GATES[:2])
    with run.editing() as manifest:
        assert resume.describe_new_gates(manifest, manifest.campaign.gates, manifest.claims) == []
        held = [Gate(**gate, incumbent="incumbent") for gate in loose]
        manifest.changes += resume.describe_new_gates(manifest, held, {})
        manifest.campaign = manifest.campaign.model_copy(update={"gates": held})
    verdict.judge(run)
    found = decision.decide(Results.read([run]))
    changed, accepted, _, skipped = found.remarks
    assert found.headline == "new on rig2 passed"
    assert changed.endswith("The verdict had been: failed.")
    assert accepted == "Some gates pass over these cautions: host CPU."
    assert skipped.startswith("Skipped: datasheet.")


def test_a_latency_is_a_multiple_of_its_claim(tmp_path):
    test, claiming = {**nights.SOUND, "threads": 1, "queue_depths": 1}, drive("one", claimed={"write_latency": "16us"})
    _, found = decided(tmp_path, claiming, test=test, gates=GATES[:1], incumbent=None)
    assert "0.160 ms is 10.0 times the claim of 0.0160 ms" in found.cards[0].lines[0].text


def test_a_run_without_gates_has_no_decision(tmp_path):
    assert decided(tmp_path, drive("one"), gates=[])[1] is None
