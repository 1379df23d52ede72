"""What the plan says of the methods."""

import pytest
from ruamel.yaml import YAML

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import batches, text
from support import REPO
from support.facts import TB, drive

NOT_FOR_A_SMALL_FILE = ("shared-stripe", "hyperscale", "client", "placement")
FOR_ONE_DEVICE = [path for path in sorted(REPO.glob("campaigns/*.yml")) if path.stem not in NOT_FOR_A_SMALL_FILE]


@pytest.mark.parametrize("path", FOR_ONE_DEVICE, ids=lambda path: path.stem)
def test_a_shipped_campaign_plans_on_a_scratch_file_with_its_departures(bench, path):
    campaign = YAML(typ="safe").load(path)
    plan = bench.plan(*campaign.pop("tests"), **campaign)
    assert not any(test.skip for test in plan.tests)
    printed = text.describe(plan)
    cache = f"The write cache cannot be set or seen; it should be {'on' if path.stem == 'snia-client' else 'off'}."
    of_files = ["The target is a file, not a drive.", "No purge: the erase is truncate.", cache]
    for record in plan.manifest.tests:
        assert record.departures[:3] == (of_files if path.stem.startswith("snia") else [])
        assert (len(record.departures) > 3) == (path.stem == "snia-truesystem")
        assert all(f"\n  {departure}" in printed for departure in record.departures)


def test_a_purged_drive_has_no_departures_and_gets_the_profiles_cache(bench):
    bench.change_facts = drive()
    plan = bench.plan({"method": "snia-iops"}, {"method": "snia-iops", "profile": "client"}, {"method": "enterprise"})
    assert [test.departures for test in plan.manifest.tests[:2]] == [[], []]
    prepared = [next(batches.planned_devices(plan.run, plan.manifest, test)) for test in plan.manifest.tests[:3]]
    assert [wanted.write_cache for _, _, wanted in prepared] == [False, True, None]
    assert "281 to 1,401  4 h 40 min to 23 h 20 min, plus filling" in text.describe(plan)


def test_each_departure_is_listed_by_itself(bench):
    bench.change_facts = drive(sector_size=4096)
    test = {"method": "snia-latency", "queue_depth": 32, "rule": "band", "wipc": {"passes": 1}, "active_range": "50%"}
    plan = bench.plan(test, formats=[{"name": "on", "write_cache": True}], data="reused", fio_options={"nice": 1})
    (record,) = plan.manifest.tests
    assert record.shortened
    assert record.departures == [
        "The write cache is on, not off.",
        "The data is reused, not random.",
        "Steps of 512 bytes are skipped, since sectors have 4096.",
        "The jobs have the fio option nice=1.",
        "`active_range` is 50%, not 100%.",
        "`rule` is band, not snia.",
        "`wipc.passes` is 1, not 2.",
        "`queue_depth` is 32, not 1.",
    ]


def test_a_workloads_own_fio_options_are_departures(bench):
    bench.change_facts = drive()
    own = {"name": "own", "read_pct": 50, "block_size": "8k", "fio_options": {"rate_iops": 100}}
    plan = bench.plan({"method": "snia-dirth", "workloads": ["own", "database"]}, workloads=[own])
    assert [test.departures for test in plan.manifest.tests] == [["The workload has the fio option rate_iops=100."], []]


@pytest.mark.parametrize(
    ("device", "test", "words"),
    [
        (drive(TB), {}, None),
        (drive(15 * TB), {}, "may be too little to saturate it: writing 4 capacities in 12 h takes 1.389 GB/s"),
        (drive(8 * TB, "ata"), {}, "cannot be enough to saturate it: writing 4 capacities in 12 h takes 740.7 MB/s"),
        (drive(TB), {"precondition": {"duration": "1min"}}, "cannot be enough"),
        (drive(TB), {"fio_options": {"rate_iops": "9999,100"}}, "and the limit is 6.554 MB/s"),
        (drive(15 * TB), {"precondition": {"rule": "snia"}}, None),
    ],
)
def test_the_plan_warns_when_max_duration_is_not_enough(bench, device, test, words):
    bench.change_facts = device
    printed = text.describe(bench.plan({"method": "enterprise", "workloads": "4k", **test}))
    assert words in printed if words else "max_duration" not in printed


@pytest.mark.parametrize(("capacity", "given", "minimum"), [("80%", None, 4), ("20%", None, 10), ("20%", 3, 3)])
def test_a_small_format_must_write_past_the_whole_drives_plateau(bench, capacity, given, minimum):
    test = {"method": "enterprise", "workloads": "4k", "precondition": {"min_drive_writes": given}}
    (record,) = bench.plan(test, formats=[{"name": "less", "capacity": capacity}]).manifest.tests
    assert record.stop_rules["precondition"].min_drive_writes == minimum


def test_a_trace_that_the_host_cannot_hold_is_refused(bench):
    bench.change_facts = lambda facts: facts["platform"].update(memory_bytes=2**22)
    with pytest.raises(LabError, match=r"needs about 4\.8 MB of memory to hold the trace, and the host has 4 MiB"):
        bench.plan({"method": "replay"})


@pytest.mark.parametrize(
    ("capacity", "keys", "is_filled"),
    [
        (TB, {}, True),
        (TB, {"precondition": {"until": "saturated"}}, True),
        (TB, {"workloads": ["4k-write"]}, False),
        (TB, {"fill": False}, False),
        (TB // 100, {}, False),
        (TB // 100, {"fio_options": {"rate_iops": 10}}, True),
        (TB // 100, {"workloads": ["webserver"]}, True),
    ],
)
def test_enterprise_fills_where_preconditioning_may_leave_blocks_unwritten(bench, capacity, keys, is_filled):
    bench.change_facts = drive(capacity)
    plan = bench.plan({"method": "enterprise", "workloads": ["4k"], **keys})
    assert (plan.tests[0].definition.planned()[0].name == "fill") == is_filled
    assert ("fills scratch on rig first" in text.describe(plan)) == is_filled
