"""Gates and comparisons, on constructed runs."""

import json
import random
import re
from xml.etree import ElementTree as ET

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils.results import recording
from support.constructed import Drive, construct

TEST = {"method": "enterprise", "workloads": ["4k"], "precondition": {"duration": "10min", "min_drive_writes": 0.01}}
REGRESSION = {"metric": ["iops", "bandwidth", "p99"], "regression": "3%"}


def noisy(level, seed, share=0.01):
    noise = random.Random(seed)
    return lambda _: level * noise.gauss(1, share)


@pytest.fixture
def check(tmp_path, ssdlab):
    def check(gate, *options):
        (tmp_path / "gates.yml").write_text(json.dumps({"tests": TEST, "gates": gate}))
        return ssdlab("check", "new", "--campaign", "gates.yml", *options)

    return check


@pytest.mark.parametrize(
    ("gate", "status", "words"),
    [
        ({"metric": "iops", "min": "100k"}, 0, "Gate passed: iops at least 100k, on 2 results"),
        ({"metric": "IOPS", "min": 100001, "read_pct": 0}, 1, "16T/16Q write: 100,000 IOPS"),
        ({"min": 1000}, 0, "Gate passed: iops at least 1000, on 2 results"),
        ({"min": 1, "accept": "fell_behnd"}, 2, "unknown caution 'fell_behnd'; did you mean 'fell_behind'?"),
        ({"min": 1, "accept": ["Fell behind"]}, 0, "passed"),
        ({"min": 1, "against": "drive"}, 2, "`against` needs `regression`"),
        ({"regression": "3%", "against": "other"}, 1, "The run has no device other."),
        ({"metric": "bandwidth", "min": "409MB/s"}, 0, "passed"),
        ({"metric": "bandwidth", "min": "409MiB/s"}, 1, "410 MB/s"),
        ({"metric": "p99.9", "max": "10.3ms"}, 0, "passed"),
        ({"metric": "p999", "max": "10ms"}, 1, "10.2 ms"),
        ({"metric": "iops", "min": 1, "workload": "fileserver"}, 1, "It matches no result."),
        ({"metric": "lat_p99_us", "max": "6.5ms"}, 0, "p99 at most 6.5ms"),
        ({"metric": "temperature_c", "max": "49C"}, 1, "50.0 °C"),
        ({"metric": "depth_achieved", "min": 250}, 0, "passed"),
        ({"metric": "write_amplification", "max": 3}, 1, "not measured"),
        ({"metric": "write_amplification", "max": "3ms"}, 2, "is not a plain number"),
        ({"of_claimed": "80%"}, 0, "on 1 result"),
        ({"of_claimed": "81%"}, 1, "100,000 IOPS is 80% of the claim of 125,000 IOPS"),
        ({"of_claimed": "50%", "metric": "bandwidth"}, 1, "It matches no result."),
        ({"steady": True, "device": "drive"}, 0, "passed"),
        ({"outlier": "3%"}, 1, "it takes 3 drives of one model"),
        (REGRESSION, 2, "a gate needs a baseline"),
        ({"metric": "p99", "max": 5}, 2, "5' is not a latency"),
        ({"metric": "iops", "min": 1, "steady": True}, 2, "give one of"),
    ],
)
def test_a_gate(tmp_path, check, gate, status, words):
    construct(tmp_path, Drive(claimed={"write_iops": "125k"}), test={**TEST, "precondition": {}}, run_id="new")
    found, printed = check(gate)
    assert (found, words in printed) == (status, True), printed


def test_a_drive_that_never_settled_fails_and_a_broken_run_is_told_from_that(tmp_path, check):
    run = construct(tmp_path, Drive("<b>|x", course=lambda minute: 1 + minute % 2), test=TEST, run_id="new")
    status, printed = check({"steady": True})
    assert (status, "4k: not steady" in printed) == (1, True)
    (failure,) = ET.parse(run.path / "junit.xml").iterfind("testsuite[@name='gates']/testcase/failure")
    assert failure.get("message").endswith("not steady")
    summary = (run.path / "summary.md").read_text()
    assert summary.startswith("## campaign (shortened): failed")
    assert "| rig1 | \\<b\\>\\|x | stock |" in summary
    with run.editing() as manifest:
        manifest.tests[0].status = "pending"
    recording.fail(run, manifest.tests[0].id, "unplugged")
    assert check({"metric": "iops", "min": 1})[0] == 2


@pytest.mark.parametrize(
    ("level", "noise", "status"), [(95_000, 0.01, 1), (100_000, 0.01, 0), (110_000, 0.01, 0), (98_000, 0.01, 0)]
)
def test_a_regression_is_beyond_both_the_tolerance_and_the_spread(tmp_path, check, level, noise, status):
    construct(tmp_path, Drive(level=noisy(100_000, 1, noise)), test=TEST, repeats=5, run_id="base")
    construct(tmp_path, Drive(level=noisy(level, 2, noise)), test=TEST, repeats=5, run_id="new")
    found, printed = check(REGRESSION, "--baseline", "base")
    assert found == status, printed
    assert ("spread" in printed, "one repeat" in printed) == (bool(status), False)


def test_one_slow_drive_among_24_is_found_by_its_past_and_by_its_like(tmp_path, check, ssdlab):
    def fleet(seed, slow):
        return [
            Drive(level=noisy(95_000 if number == slow else 100_000, f"{seed} {number}", 0.005))
            for number in range(1, 25)
        ]

    construct(tmp_path, *fleet(1, None), test=TEST, run_id="base")
    construct(tmp_path, *fleet(2, 17), test=TEST, run_id="new")
    for status, printed in (check(REGRESSION, "--baseline", "base"), check({"outlier": "3%"})):
        blamed, _, passed = printed.partition("Drives passed: ")
        assert (status, set(re.findall(r"rig\d+", blamed)), "rig17" in passed) == (1, {"rig17"}, False)
        assert re.search(r"Gate FAILED: .*, on (2 of 48|6 of 144) results", blamed)
    assert (
        "Where the baseline has neither repeats nor an error, its noise is unknown and counts for nothing."
        in check(REGRESSION, "--baseline", "base")[1]
    )
    status, printed = ssdlab("compare", "base", "new")
    assert (status, printed.count("WORSE"), "Worse: 4." in printed) == (0, 4, True)
    assert printed.partition("Drives of one model")[2].count("drive on rig17 (-") == 2


def test_drives_are_paired_by_serial_before_name(tmp_path, ssdlab):
    base = construct(tmp_path, Drive("a"), Drive("b", level=lambda _: 50_000), test=TEST, run_id="base")
    new = construct(tmp_path, Drive("a", level=lambda _: 50_000), Drive("c"), test=TEST, run_id="new")
    for run, serials, firmware in ((base, "12", "1.0"), (new, "21", "1.1")):
        with run.editing() as manifest:
            for device, serial in zip(manifest.devices, serials, strict=True):
                device.found = type(device.found)(**{**vars(device.found), "serial": serial, "firmware": firmware})
    printed = ssdlab("compare", "base", "new")[1]
    assert "a on rig1 is compared with b on rig2." in printed
    assert "its firmware was 1.0 and is 1.1." in printed
    assert "Worse: 0." in printed


def test_runs_with_other_settings_are_not_comparable(tmp_path, check, ssdlab):
    construct(tmp_path, Drive(), test=TEST, run_id="base")
    construct(tmp_path, Drive(), test={**TEST, "step": "2min"}, run_id="new")
    status, printed = check(REGRESSION, "--baseline", "base")
    assert (status, "not comparable with the baseline base: the test's settings differ" in printed) == (1, True)
    printed = ssdlab("compare", "base", "new")[1]
    assert "step was 60.0 and is 120.0" in printed
    assert "Not comparable: drive on rig1, 4k" in printed
    assert ssdlab("compare", "base", "new")[0] == 1
    assert check(REGRESSION, "--baseline", "none") == (0, check(REGRESSION, "--baseline", "None")[1])
