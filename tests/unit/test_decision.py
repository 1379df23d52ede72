"""The incumbent, the verdict on each drive, and the decision that a page opens on. The runs are constructed."""

from dataclasses import replace

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils import cautions
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis import foresight, gates
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis.results import Results
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign.gates import Gate
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import checks
from ansible_collections.ssd.lab.plugins.plugin_utils.report import decision, verdict
from support import nights, shipped
from support.constructed import Drive, plan

CLAIMED = {"write_iops": "100k"}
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
    with pytest.raises(LabError, match="nothing to judge the speed of incumbant on rig2 by"):
        qualification(tmp_path, drive("new", claimed=CLAIMED), drive("incumbant"))
    (warning,) = foresight.warn_of_gates(qualification(tmp_path, drive("new", claimed=CLAIMED)))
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


def test_a_stall_during_preconditioning_fails_a_limit_on_stalls(tmp_path, monkeypatch):
    run = nights.template(tmp_path, drive("one"))
    read = Results.read

    def with_a_stall(phase):
        def stalled(runs, tables):
            results = read(runs, tables)
            for own in results.points.values():
                own[:] = [replace(one, figures={"longest_stall_s": 3}) if one.phase == phase else one for one in own]
            return results

        monkeypatch.setattr(Results, "read", stalled)

    def status(**keys):
        return gates.judge(run, read([run]), [Gate(metric="longest_stall", max="1s", **keys)], None).gates[0].status

    with_a_stall("fill")
    assert status() == "passed"
    with_a_stall("precondition")
    assert (status(), status(phase="measure")) == ("failed", "passed")


def test_a_run_without_gates_has_no_decision(tmp_path):
    assert decided(tmp_path, drive("one"), gates=[])[1] is None
