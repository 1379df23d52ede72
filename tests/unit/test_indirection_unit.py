"""Drives that rewrite more than 4 KiB for any write: the plan, and preconditioning on the model of one."""

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis import gates
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis.results import Results
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign.gates import Gate
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import text
from support import shipped
from support.clockless import Run, large_drive
from support.constructed import Drive, construct
from support.facts import TB, drive

K = 1024
CAPACITY = 3.84e12
WRITES = {"method": "matrix", "read_pcts": [0], "step": {}}
OWN = {"name": "own", "read_pct": 0, "block_size": "64k"}


def measured(bench, test, unit=16 * K, **campaign):
    bench.change_facts = drive(says_unit=unit)
    phases = bench.plan(test, **campaign).tests[0].definition.compiled()
    return [step for phase in phases for step in phase.steps if step.labels.measured]


@pytest.mark.parametrize("is_given", [True, False])
@pytest.mark.parametrize("unit", [16 * K, 64 * K])
def test_saturation_counts_the_units_that_are_touched(bench, unit, is_given):
    facts = {} if is_given else {"indirection_unit": None, "says_unit": unit}
    run = Run(bench, large_drive(pages=2**18, unit=unit, cache=0.05), WRITES, CAPACITY, **facts)
    assert (run.saturation.steady, run.fills_before <= 4.5) == (True, True)
    assert run.saturation.average == pytest.approx(run.truth(run.measured[0].step.labels), rel=0.05)


@pytest.mark.parametrize("fill", [True, False])
def test_a_unit_that_the_drive_only_says_it_has_does_not_end_the_wait_on_the_plateau(bench, fill):
    flash, test = large_drive(0.28, pages=2**18, cache=0.1), {**WRITES, "fill": fill}
    run = Run(bench, flash, test, CAPACITY, indirection_unit=None, raw_capacity=None, says_unit=64 * K)
    assert run.saturation.steady
    assert run.saturation.average == pytest.approx(run.truth(run.measured[0].step.labels), rel=0.05)


def test_the_loads_of_a_matrix_are_aligned_to_the_lesser_of_their_size_and_the_unit(bench):
    steps = measured(bench, {**WRITES, "block_sizes": [512, "4k", "8k", "16k", "24k", "1M"]})
    assert [int(step.job_file.options["blockalign"]) // K for step in steps] == [4, 4, 8, 16, 16, 16]
    assert [step.labels.unit_wear for step in steps] == pytest.approx([4, 32, 2, 1, 4 / 3, 1])


def test_ranges_regions_and_trims_are_whole_units(bench):
    jobs = [
        {"name": "a", "read_pct": 0, "block_size": "4k", "access": "sequential", "threads": 3, "range": ["1%", "33%"]},
        {"name": "b", "trim": True, "block_size": "4k", "range": ["33.3%", "77%"]},
    ]
    (step,) = measured(bench, {"method": "matrix", "workloads": "own"}, 64 * K, workloads={"name": "own", "jobs": jobs})
    writer, trimmer = step.job_file.options_by_job
    places = [writer[name] for name in ("offset", "size", "offset_increment")]
    assert {int(one) % (64 * K) for one in (*places, trimmer["offset"], trimmer["size"], trimmer["blockalign"])} == {0}


@pytest.mark.parametrize(
    ("test", "campaign"),
    [
        ({"method": "enterprise", "workloads": "8k-70-30"}, {}),
        ({"method": "snia-iops"}, {}),
        ({"method": "matrix", "workloads": "2m-random"}, {}),
        ({"method": "matrix", "workloads": "own"}, {"workloads": {**OWN, "align": "4k"}}),
        ({"method": "matrix", "workloads": "own"}, {"workloads": OWN, "align_to_unit": False}),
    ],
)
def test_published_loads_and_a_given_alignment_stay_as_they_are(bench, test, campaign):
    assert {step.job_file.options["blockalign"] for step in measured(bench, test, **campaign)} == {"4096"}


def test_the_plan_counts_the_wear(bench):
    """4 KiB writes take 100 MB/s of the host's, and 400 MB/s of flash. The fill is 1 TB, and the step 1,000 s."""
    bench.change_facts = drive(says_unit=16 * K)
    claimed = {"write_iops": 400e6 / (16 * K), "write_bandwidth": "1GB/s", "endurance": 100 * TB}
    bench.device["claimed"] = claimed
    test = {**WRITES, "block_sizes": ["4k"], "step": 1000, "ramp": 0, "precondition": False}
    printed = text.describe(bench.plan(test))
    assert "indirection unit 16 KiB" in printed
    assert "1.1 TB are written to it. In whole indirection units, that is 1.4 TB." in printed
    assert "Endurance of scratch on rig: 1.4% of 100 TB" in printed
    assert "wear it more than their bytes say: 4 times for 4 KiB." in printed


def test_the_campaign_datasheet_uses_the_size_at_which_a_drive_is_rated(bench):
    bench.change_facts = drive(says_unit=16 * K)
    bench.device["claimed"] = {"write_iops": "40k", "rated_at": {"write_iops": "16k"}}
    tests, rest = shipped.campaign("datasheet")
    plan = bench.plan(*tests, **rest, gates={"metric": "iops", "of_claimed": "90%"})
    steps = [step.labels for phase in plan.tests[0].definition.compiled() for step in phase.steps]
    sizes = {one.workload: (one.block_size, one.align) for one in steps}
    assert sizes["random-write"] == sizes["rated-write"] == (16 * K, 16 * K)
    assert sizes["random-read"] == sizes["write-latency"] == (4 * K, 4 * K)


@pytest.mark.parametrize(("align", "status"), [({}, "passed"), ({"align": "4k"}, "inconclusive")])
def test_a_claim_is_not_held_against_a_load_that_straddles_units(tmp_path, align, status):
    large = Drive(unit=16 * K, claimed={"write_iops": "50k", "rated_at": {"write_iops": "16k"}})
    test, own = {"method": "matrix", "workloads": "own", "precondition": False}, {**OWN, "block_size": "16k", **align}
    run = construct(tmp_path, large, test=test, workloads=own)
    (gate,) = gates.judge(run, Results.read([run]), [Gate(of_claimed=90, accept="not_saturated")], None).gates
    assert (gate.status, "aligned to the drive's indirection unit" in str(gate.reasons)) == (status, bool(align))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"indirection_unit": "16kB"}, "16,000 bytes is not a power of two from 4k to 1M"),
        ({"indirection_unit": 16}, "16 bytes is not a power of two"),
        ({"claimed": {"rated_at": {"write_bandwidth": "16k"}}}, r"claimed.rated_at.write_bandwidth: must be"),
    ],
)
def test_bad_units(bench, keys, message):
    bench.device.update(keys)
    with pytest.raises(LabError, match=message):
        bench.plan(WRITES)
