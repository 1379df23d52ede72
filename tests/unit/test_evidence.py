"""What each caution does to each kind of gate. The runs are constructed."""

from dataclasses import replace

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils.analysis import foresight, gates
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis.results import Results
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign.gates import Gate
from ansible_collections.ssd.lab.plugins.plugin_utils.cautions import Code, Kind, Note
from support import nights, read_table
from support.constructed import Drive, construct, plan

# What a caution can do to speed, latency, write amplification, the verdict on steady state, consistency and stalls:
# + it may flatter, - it may understate, ? it may do either, and . it does neither.
TABLE = {
    "shortened_method": "......",
    "not_steady": "???.?+",
    "not_saturated": "+++.++",
    "imported": "......",
    "rounded": "......",
    "synthetic_trace": "......",
    "file_target": "......",
    "file_system": "......",
    "not_erased": "......",
    "reused": "......",
    "no_purge": "......",
    "another_erase": "......",
    "lost_capacity": "+++.++",
    "shared_drive": "???-??",
    "not_resized": "......",
    "together": "--.---",
    "servers_cache": "++..++",
    "slow_link": "--....",
    "compressible_data": "+++.++",
    "reused_data": "+++.++",
    "rate_limit": "-.....",
    "changed_load": "......",
    "throttled": "--.---",
    "null_engine": "++++++",
    "unknown_state": "++..++",
    "faulty_drive": "++++++",
    "low_depth": "-+..++",
    "host_cpu": "--..--",
    "link_limit": "--....",
    "pcie_errors": "......",
    "unwritten_reads": "++..++",
    "pause_before": "++..++",
    "not_in_step": "++..++",
    "replay_timing": "++..++",
    "cached": "++..++",
    "buffered_writes": ".+..++",
    "wrong_label": "??..??",
    "not_all_together": "++..++",
    "syncs_apart": ".+....",
    "fell_behind": ".+....",
    "in_groups": ".?..++",
    "no_response_time": ".+....",
    "fio_latency": "......",
    "clock_set": "??..??",
    "unwritten_trims": "++..++",
    "not_judged": "++++++",
    "imprecise": ".?....",
    "resumed": "......",
    "see_notes": "......",
    "other_rate": ".?..??",
}
LATER = {"of_a_later_version": "??????"}
NEVER_CANCELLED = (
    *("null_engine", "faulty_drive", "syncs_apart", "fell_behind", "no_response_time", "clock_set", "other_rate"),
    "buffered_writes",
    *("in_groups", *LATER),
)
SPEED, LATENCY, WEAR, STEADINESS, CONSISTENCY, STALL = range(6)
# Each kind of gate on the drive `own`, with the figure that it goes by. It is met until that figure is made worse.
GATES = [
    ({"min": "90k"}, SPEED),
    ({"metric": "bandwidth", "min": "370MB/s"}, SPEED),
    ({"metric": "p99", "max": "7ms"}, LATENCY),
    ({"metric": "write_amplification", "max": 3}, WEAR),
    ({"of_claimed": "90%", "metric": "iops"}, SPEED),
    ({"steady": True}, STEADINESS),
    ({"metric": "consistency", "min": "90%"}, CONSISTENCY),
    ({"metric": "consistency", "outlier": "3%"}, CONSISTENCY),
    ({"metric": "longest_stall", "max": "1s"}, STALL),
    ({"regression": "3%", "against": "rival"}, SPEED),
    ({"regression": "3%", "against": "rival", "metric": "p99"}, LATENCY),
    ({"outlier": "3%"}, SPEED),
    ({"outlier": "3%", "metric": "p99"}, LATENCY),
]
WORSE = {"iops": 0.5, "bytes_per_s": 0.5, "lat_p99_us": 2, "write_amplification": 2}
WORSE |= {"consistency_pct": 0.5, "longest_stall_s": 10}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Returns the status of a gate, given the cautions on the drive `own`, and on all the others."""
    sample = lambda _: {"write_amplification": 2.0}  # noqa: E731
    drives = [
        Drive(name, model="M", level=lambda _, at=at: 100_000 + at, sample=sample, claimed={"write_iops": "100k"})
        for at, name in enumerate(("own", "rival", "third"))
    ]
    run = nights.template(tmp_path_factory.mktemp("fleet"), *drives)
    results = Results.read([run])
    clean = dict(results.averages)
    assert [one.test.cautions + one.cautions for own in clean.values() for one in own] == [["shortened_method"]] * 3

    def changed(one, code, *, is_worse=False):
        figures = {**one.figures, "consistency_pct": 95, "longest_stall_s": 0.5}
        figures = {name: value * WORSE.get(name, 1) if is_worse else value for name, value in figures.items()}
        return replace(one, note=code and Note(code, [code]), figures=figures, steady=not is_worse)

    def status(gate, own=None, others=None, *, is_met=True, **keys):
        for test, (one,) in clean.items():
            is_own = one.drive.name == "own"
            results.averages[test] = [changed(one, own, is_worse=not is_met) if is_own else changed(one, others)]
        verdicts = gates.judge(run, results, [Gate(**gate, **keys)], None).drive_verdicts
        return next(one.status for one in verdicts if one.device == "own")

    return status


def expected(effect, *, is_met):
    return "inconclusive" if effect in ("+?" if is_met else "-?") else "passed" if is_met else "failed"


def turned_round(effect):
    return {"+": "-", "-": "+"}.get(effect, effect)


def test_a_new_caution_has_to_say_what_it_bears_on():
    assert list(TABLE) == list(Code)
    with pytest.raises(TypeError, match="'flatters' and 'understates'"):
        Kind("new", "something is amiss")


@pytest.mark.parametrize(("code", "effects"), {**TABLE, **LATER}.items())
def test_a_caution_against_every_kind_of_gate(fleet, code, effects):
    for (gate, figure), is_met in ((gate, is_met) for gate in GATES for is_met in (True, False)):
        effect, case = effects[figure], (gate, is_met)
        assert fleet(gate, code, is_met=is_met) == expected(effect, is_met=is_met), case
        if code in TABLE and effect != ".":
            assert fleet(gate, code, is_met=is_met, accept=[code]) == expected(".", is_met=is_met), case
        if "regression" in gate or "outlier" in gate:
            is_of_each_drive = "against" in gate and code in ("host_cpu", "not_steady", "not_saturated")
            shared = "?" if (code in NEVER_CANCELLED or is_of_each_drive) and effect != "." else "."
            assert fleet(gate, code, code, is_met=is_met) == expected(shared, is_met=is_met), case
            of_the_reference = "?" if code == "faulty_drive" else turned_round(effect)
            assert fleet(gate, None, code, is_met=is_met) == expected(of_the_reference, is_met=is_met), case
    for limit, is_met in (("110k", True), ("90k", False)):
        assert fleet({"max": limit}, code) == expected(turned_round(effects[SPEED]), is_met=is_met)


@pytest.mark.parametrize("code", ["host_cpu", "unwritten_reads", "not_steady", "reused"])
@pytest.mark.parametrize("baseline", ["last-5", "night-0"])
def test_a_caution_against_an_earlier_run(tmp_path, sound, code, baseline):
    """The ways from a stored row to a doubt. What follows from a doubt is as in the table."""
    effect = TABLE[code][SPEED]
    cases = [(None, code, 50), (None, code, 100), (code, None, 50), (code, None, 100), (code, code, 100)]
    for number, (before, now, iops) in enumerate(cases):
        home = tmp_path / str(number)
        first = nights.copy(sound, home, 0, 100, before, judged=False)
        run = nights.copy(sound, home, 1, iops, now, baseline=baseline.replace("night-0", str(first.path)))
        own = "." if before == now else effect if now else turned_round(effect)
        assert run.manifest().gates[0].status == expected(own, is_met=iops == 100), (before, now, iops)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return nights.template(tmp_path_factory.mktemp("sound"), Drive(), gates=[{"regression": "3%"}])


MATRIX = {"method": "matrix", "fill": True, "step": "1min", "precondition": {"min_drive_writes": 0.01}}
TRIM_THEN_WRITE = "[trim]\nrw=trim\nbs=1m\nsize=85%\n[write]\nstonewall\nrw=randwrite\nruntime=60\ntime_based\n"
WORKLOADS = [
    {"name": "wal", "read_pct": 0, "block_size": "4k", "sync": "fsync"},
    {"name": "log", "read_pct": 0, "block_size": "128k", "access": "sequential"},
    {"name": "other", "read_pct": 0, "block_size": "16k"},
    {"name": "scan", "read_pct": 100, "block_size": "4k"},
]


@pytest.mark.parametrize(
    ("test", "gate", "code"),
    [
        ({"workloads": ["wal"]}, {"metric": "p99", "max": "1s"}, "syncs_apart"),
        ({"workloads": ["wal"]}, {"metric": "iops", "min": 1}, None),
        ({"workloads": ["other"], "settle": False}, {"min": 1}, "not_judged"),
        ({"workloads": ["other"], "settle": False}, {"steady": True}, "not_judged"),
        ({"workloads": ["other"]}, {"min": 1}, None),
        ({"workloads": ["log"]}, {"min": 1}, None),
        ({"workloads": ["log"], "fill": False}, {"min": 1}, "not_saturated"),
        ({"workloads": ["4k-write"], "precondition": False}, {"of_claimed": "50%"}, "not_saturated"),
        ({"workloads": ["4k-write"], "precondition": False}, {"regression": "3%", "against": "rival"}, "not_saturated"),
        ({"workloads": ["scan"], "precondition": False, "fill": False}, {"min": 1}, "unwritten_reads"),
        ({"workloads": ["scan"], "precondition": False}, {"min": 1}, None),
        ({"workloads": ["scan"], "data": "reused"}, {"min": 1}, "reused_data"),
    ],
)
def test_the_plan_names_the_gate_that_then_is_inconclusive(tmp_path, test, gate, code):
    drives = [Drive(name, claimed={"write_iops": "1k"}) for name in ("own", "rival")[: 1 + ("against" in gate)]]
    campaign = {"test": [{**MATRIX, **test}], "workloads": WORKLOADS, "gates": [gate]}
    warnings = list(foresight.warn_of_gates(plan(tmp_path, *drives, **campaign)[0]))
    assert [f"`accept: [{code}]`" in one for one in warnings] == [True] * bool(code), warnings
    run = construct(tmp_path, *drives, **campaign)
    wanted = [Gate(**gate), Gate(**gate, accept=[code or "reused"])]
    judged = gates.judge(run, Results.read([run]), wanted, None).gates
    assert [one.status for one in judged] == ["inconclusive" if code else "passed", "passed"], judged


@pytest.mark.parametrize(
    ("test", "gate", "words"),
    [
        ({"fio_options": {"rate_iops": 100}}, {"min": 500, "read_pct": 100}, "whose rate is held under 500"),
        ({"fio_options": {"rate_iops": 100}}, {"min": 300, "read_pct": 100}, None),
        ({}, {"outlier": "3%"}, "too few drives of its model"),
        ({}, {"regression": "3%", "against": "rival"}, "not comparable with rival: the operating system differs"),
    ],
)
def test_the_plan_names_a_gate_that_lacks_what_it_needs(tmp_path, test, gate, words):
    planned, _ = plan(tmp_path, Drive("own"), Drive("rival", os="windows"), test=[{**MATRIX, **test}], gates=[gate])
    assert [words in one for one in foresight.warn_of_gates(planned)] == [True] * bool(words)


@pytest.mark.parametrize(("level", "status"), [(5_000, "inconclusive"), (20_000, "passed")])
def test_a_rate_in_a_job_file_is_a_load_that_the_drive_must_carry(tmp_path, level, status):
    (tmp_path / "mine.fio").write_text("[mine]\nrw=randread\nrate_iops=10000\nnumjobs=2\nruntime=60\ntime_based\n")
    drive, workloads = Drive(level=lambda _: level, scaling=lambda _: 1), [{"name": "mine", "job_file": "mine.fio"}]
    run = construct(tmp_path, drive, test=[{**MATRIX, "workloads": ["mine"]}], workloads=workloads)
    assert gates.judge(run, Results.read([run]), [Gate(metric="p99", max="1s")], None).gates[0].status == status


def test_latencies_at_a_share_of_two_different_peaks_decide_nothing(tmp_path):
    """A constructed drive's latency falls as its rate rises, so the slower one misses with the lighter load."""
    drives = [Drive(name, level=lambda _, at=at: at) for name, at in (("rival", 1000), ("fast", 2000), ("slow", 500))]
    run = construct(tmp_path, *drives, test=[{**MATRIX, "workloads": ["scan"], "rates": "50%"}], workloads=WORKLOADS)

    def statuses(tolerance):
        gate = Gate(metric="p99", regression=tolerance, against="rival", rate="50%")
        return [one.status for one in gates.judge(run, Results.read([run]), [gate], None).drive_verdicts]

    assert statuses("5%") == ["passed", "failed"]
    assert statuses("200%") == ["passed", "inconclusive"]


def test_a_load_inherits_no_verdict_that_was_not_about_it(tmp_path):
    (tmp_path / "mine.fio").write_text(TRIM_THEN_WRITE)
    workloads = [*WORKLOADS, {"name": "mine", "job_file": "mine.fio"}]
    test = {**MATRIX, "workloads": ["4k-write", "other", "mine"]}
    tests = [{**test, "name": "settled"}, {**test, "name": "unsettled", "settle": False}]
    rows = read_table(construct(tmp_path, Drive(), test=tests, workloads=workloads).path, "averages")
    found = [(row["steady"], row["saturated"], "not_judged" in row["cautions"]) for row in rows]
    judged, lapsed = ("true", "true", False), ("", "", False)
    assert found[:4] == [judged, judged, lapsed, ("true", "", True)]
    assert found[4:] == [judged, ("", "", True), lapsed, ("", "", True)]
