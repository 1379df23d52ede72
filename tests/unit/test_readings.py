"""Figures that the report derives from telemetry, on constructed journals, and the plan's forecast."""

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils.analysis.results import Table
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign.datasheet import Datasheet
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import text
from ansible_collections.ssd.lab.plugins.plugin_utils.report.sections.fill import first_drop
from support import shipped
from support.constructed import Drive, construct, contents
from support.facts import TB, drive

WRITES = {"method": "matrix", "workloads": ["4k-write"], "threads": 16, "queue_depths": 16, "step": "5min"}
PRECONDITION = {"precondition": {"until": "duration", "duration": "10min", "max_duration": "10min"}}


def sample(minute):
    """While it is measured, the drive draws 20 W and writes three bytes for each of the host's."""
    measuring = max(0, minute - 10)
    written = {"host_bytes_written": minute * 10**9, "flash_bytes_written": (minute + 2 * measuring) * 10**9}
    return {"power_w": 20.0 if minute >= 10 else 5.0, **written}


def test_watts_and_write_amplification_are_those_of_the_measured_step(tmp_path):
    formats = [{"name": f"f{share}", "capacity": f"{share}%"} for share in (80, 90, 70)]
    one = Drive(sample=sample, level=lambda name: {"f90": 100_000, "f80": 140_000, "f70": 160_000}[name])
    report = contents(construct(tmp_path, one, test={**WRITES, **PRECONDITION}, formats=formats))
    (table,) = (one for one in report.sections[-1].blocks if isinstance(one, Table) and one.caption == "Efficiency")
    assert [row[2:5] for row in table.rows] == [
        ("20.0", "7,000", "28.7"),
        ("20.0", "5,000", "20.5"),
        ("20.0", "8,000", "32.8"),
    ]
    curves = {chart.title.text: chart.rows[0] for chart in report.charts}
    speed, amplification = (
        curves[f"4 KiB random writes: {what} against over-provisioning"]
        for what in ("throughput", "write amplification")
    )
    assert (speed["x"], speed["y"], amplification["y"]) == ([10, 20, 30], [100_000, 140_000, 160_000], [3, 3, 3])


def test_a_drive_that_measures_no_power_has_no_efficiency(tmp_path):
    report = contents(construct(tmp_path, Drive(), test={**WRITES, **PRECONDITION}))
    assert not [chart for chart in report.charts if "watt" in chart.title.text]


@pytest.mark.parametrize(
    ("rates", "drop"),
    [
        ([6] * 10 + [2] * 20 + [1] * 20, (60, 6, 1.5, 2.4)),
        ([6] * 10 + [1] + [6] * 10, None),
        ([6] * 10 + [1] * 5 + [6] * 40, None),
    ],
)
def test_the_first_lasting_drop_of_a_fill(rates, drop):
    assert first_drop(rates, [1] * len(rates)) == drop


def test_the_plan_forecasts_from_claimed_speeds_and_gives_overprovisioning_both_ways(bench):
    """A fill of 720 GB at 2 GB/s, four spares of 280 GB at 1 GB/s, and a step of at least 65 s at that speed."""

    def change(facts):
        drive(9 * TB // 10)(facts)
        facts["devices"]["scratch"]["entry"]["raw_capacity"] = TB

    bench.change_facts = change
    tests, _ = shipped.campaign("overprovisioning")
    plan = bench.plan(*tests, formats=[{"name": "roomy", "overprovisioning": "28%"}])
    assert "claimed" not in text.describe(plan)
    claims = Datasheet(write_iops=10**9 / 4096, write_bandwidth="2000MB/s")
    plan.manifest.claims = {"rig": {"scratch": claims}}
    printed = text.describe(plan)
    assert "over-provisioned by 28.0% of the raw capacity, which makers call 38.9%" in printed
    assert "scratch on rig takes about 25 min 45 s without erases, and 1.905 TB are written to it" in printed
    assert "If nothing settles or becomes precise before its limit, it takes 73 h 6 min." in printed
