"""Gates that once passed, or were let through, when they should not have been. The runs are constructed."""

import json
import random
import statistics
from itertools import count

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils import cli
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis.baseline import Change
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis.noise import Level
from ansible_collections.ssd.lab.plugins.plugin_utils.results import recording
from support.constructed import Drive, construct

TEST = {"method": "enterprise", "workloads": ["4k"], "precondition": {"duration": "10min", "min_drive_writes": 0.01}}
WITHIN_3 = {"metric": "iops", "regression": "3%"}


@pytest.fixture
def ssdlab(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(*words, gate=None, **campaign):
        (tmp_path / "gates.yml").write_text(json.dumps({"tests": TEST, "gates": gate or [], **campaign}))
        status = cli.main([*words, *(["--campaign", "gates.yml"] if words[0] == "check" else [])])
        printed = capsys.readouterr()
        return status, " ".join((printed.out + printed.err).split())

    return call


def repeats(home, run_id, *levels):
    """Each repeat asks for its level once for each of its three steps."""
    calls = count()
    drive = Drive(level=lambda _: levels[next(calls) // 3])
    return construct(home, drive, test=TEST, repeats=len(levels), run_id=run_id)


@pytest.mark.parametrize(
    ("base", "new", "words", "compared"),
    [
        ((500, 500, 500), (500, 10, 10), "173 IOPS, was 500 IOPS (-65.3%", "WORSE"),
        ((450, 500, 550), (450, 450, 450), "the baseline base is too noisy to show a loss of 6%", "baseline too noisy"),
    ],
)
def test_scatter_excuses_no_loss(tmp_path, ssdlab, base, new, words, compared):
    repeats(tmp_path, "base", *base)
    repeats(tmp_path, "new", *new)
    status, printed = ssdlab("check", "new", "--baseline", "base", gate=WITHIN_3)
    assert (status, words in printed) == (1, True), printed
    assert compared in ssdlab("compare", "base", "new")[1]


def test_slow_drives_do_not_hide_each_other(tmp_path, ssdlab):
    construct(tmp_path, *(Drive(level=lambda _, at=at: at) for at in (500, 250, 10)), test=TEST, run_id="new")
    status, printed = ssdlab("check", "new", gate={"outlier": "3%"})
    assert (status, "is 96.0% worse than the median" in printed) == (1, True), printed


def is_red(before, now):
    change = Change("iops", Level.from_values(before), statistics.fmean(now))
    return change.rule(3).status != "passed"


def test_the_regression_gate_in_a_simulation_of_three_repeats_with_1_percent_of_noise():
    draw, runs = random.Random(1), 10_000

    def measure(level):
        return [draw.gauss(level, level / 100) for _ in range(3)]

    false_alarms = sum(is_red(measure(100), measure(100)) for _ in range(runs))
    caught = sum(is_red(measure(100), measure(94)) for _ in range(runs))
    print(f"of {runs} runs, {false_alarms} unchanged drives failed, and {caught} losses of 6% were caught")
    assert false_alarms < runs * 0.02
    assert caught > runs * 0.95
    cases = [(measure(100), measure(draw.uniform(90, 100))) for _ in range(runs)]
    reds = [(before, now) for before, now in cases if is_red(before, now)]
    assert len(reds) > runs / 2
    for before, now in reds:
        now[draw.randrange(3)] *= draw.random()
        assert is_red(before, now)


def test_a_skipped_test_fails_the_gate_that_selects_it(bench, capsys):
    loads = {"fill": False, "threads": [1], "queue_depths": [1], "step": "200ms"}
    gates = [{"metric": "iops", "min": 1}, {"metric": "duration_s", "min": "1ms", "workload": "database"}]
    test = {"method": "burst", "workloads": ["database", "fileserver"], **loads}
    tests = bench.run(test, formats=[{"name": "4kn", "sector_size": 4096}], gates=gates)
    assert [test.status for test in tests] == ["ok", "skipped"]
    assert cli.main(["check", str(bench.path)]) == 1
    printed = capsys.readouterr().out
    assert "burst fileserver: not measured, since the test's status is skipped" in printed
    assert "Gate passed: duration_s at least 1ms (workload database)" in printed


def test_a_test_that_left_no_row_fails_the_gate_too(tmp_path, ssdlab):
    run = construct(tmp_path, Drive("a"), Drive("b"), test=TEST, run_id="new")
    with run.editing() as manifest:
        manifest.tests[1].status, manifest.tests[1].in_tables = "pending", False
    recording.fail(run, manifest.tests[1].id, "unplugged")
    printed = ssdlab("check", "new", gate=[{"metric": "iops", "min": 1}, {"steady": True}])[1]
    assert printed.count("b on rig2, stock, 4k: not measured, since the test's status is failed: unplugged") == 2


def test_a_result_that_only_the_baseline_has_fails_the_gate(tmp_path, ssdlab):
    construct(tmp_path, Drive(), test={**TEST, "workloads": ["4k", "database"]}, run_id="base")
    construct(tmp_path, Drive(), test=TEST, run_id="new")
    status, printed = ssdlab("check", "new", "--baseline", "base", gate=WITHIN_3)
    assert (status, "database, 2T/2Q: not measured, although the baseline base has it" in printed) == (1, True)
    assert ssdlab("check", "new", "--baseline", "base", gate={**WITHIN_3, "workload": "4k"})[0] == 0
    assert "Not measured now: drive on rig1, stock, database" in ssdlab("compare", "base", "new")[1]


@pytest.mark.parametrize(
    ("gate", "words"),
    [
        ({**WITHIN_3, "format": "stok"}, "unknown format 'stok'; did you mean 'stock'?"),
        ({**WITHIN_3, "workload": ["4k", "webserver"]}, "unknown workload 'webserver'"),
        ({**WITHIN_3, "phase": "precondition"}, "unknown phase 'precondition'"),
        ({**WITHIN_3, "queue_depth": 32}, "no result has the queue_depth 32; choose from 16"),
        ({**WITHIN_3, "driver": "inbox"}, "unknown driver 'inbox'; the results have none"),
        ({**WITHIN_3, "workload": "4k", "method": "burst"}, "no result has all that it selects"),
        ({"steady": True, "method": "burst"}, "none of the tests that it selects is judged"),
        ({"of_claimed": "90%", "metric": "bandwidth"}, "none of the results that it selects is measured as a"),
    ],
)
def test_validate_refuses_a_gate_that_can_never_match(ssdlab, gate, words):
    tests = [TEST, {"method": "burst", "workloads": ["database"], "queue_depths": [16]}]
    status, printed = ssdlab("validate", "gates.yml", gate=gate, tests=tests)
    assert (status, f"gates[0] can never match: {words}" in printed) == (1, True), printed


def test_validate_accepts_a_gate_whose_match_depends_on_the_drive_or_the_trace(ssdlab):
    tests = [{"method": "burst", "workloads": ["own"], "small_blocks": "round_up"}, {"method": "replay"}]
    gates = [{**WITHIN_3, **keys} for keys in ({"block_size": "4k", "format": "STOCK", "host": "a"}, {"read_pct": 31})]
    own = {"name": "own", "read_pct": 0, "block_size": 512}
    assert ssdlab("validate", "gates.yml", gate=gates, tests=tests, workloads=[own])[0] == 0


@pytest.mark.parametrize("key", ["sweep_4k", "small_blocks", "job_template", "data"])
def test_a_setting_that_the_baseline_did_not_write_has_its_default(tmp_path, ssdlab, key):
    base = construct(tmp_path, Drive(), test=TEST, run_id="base")
    construct(tmp_path, Drive(), test=TEST, run_id="new")
    manifest = json.loads(base.manifest_path.read_text())
    del manifest["campaign"]["tests"][0][key]
    base.manifest_path.write_text(json.dumps(manifest))
    assert ssdlab("check", "new", "--baseline", "base", gate=WITHIN_3)[0] == 0


def test_two_ways_of_saying_that_a_drive_is_not_filled_are_comparable(tmp_path, ssdlab):
    construct(tmp_path, Drive(), test={**TEST, "fill": {"when": "files"}}, run_id="base")
    new = construct(tmp_path, Drive(), test={**TEST, "fill": False}, run_id="new")
    assert ssdlab("check", "new", "--baseline", "base", gate=WITHIN_3)[0] == 0
    with new.editing() as manifest:
        manifest.tests[0].costs["fill"] = manifest.tests[0].costs["measure"]
    assert "only one of the two began with a fill" in ssdlab("check", "new", "--baseline", "base", gate=WITHIN_3)[1]
