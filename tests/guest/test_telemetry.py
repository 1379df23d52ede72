"""What an emulated NVMe drive says of itself, and what stops or fails a test on it."""

import json

import pytest

from rigs import wait_for
from support import brief, read_manifest, read_table
from support.browser import DRAWN, opened
from support.drives import PATHS, SOLO, TWIN1


@pytest.mark.long
def test_a_smart_warning_stops_a_test_and_a_reset_fails_one(drives, lab):
    guest = drives.guest

    def warn(bits):
        guest.monitor("qom-set", path="/machine/peripheral/solo", property="smart_critical_warning", value=bits)

    lab.hosts["guest"]["lab_devices"] = [SOLO, TWIN1]
    precondition = {"duration": "30min", "interval": "1s", "threads": 1}
    lab.campaign(
        brief(precondition=precondition), together=True, telemetry_interval="1s", fio_options={"rate_iops": 50}
    )
    counts = "sleep 1; grep -c '\"interval\"' /root/.ssdlab/runs/*/guest/*/journal.jsonl -h"
    try:
        with lab.playing() as playbook:
            wait_for(lambda: [int(count) > 4 for count in guest.ssh(counts).stdout.split()] == [True] * 2, "I/O", 600)
            warn(4)
            guest.sh("nvme reset /dev/$(grep -l TWIN0001 /sys/class/nvme/*/serial | cut -d/ -f5)")
    finally:
        warn(0)
    assert playbook.returncode == 2
    assert [(test["status"], test["reason"]) for test in read_manifest(lab.run)["tests"]] == [
        ("interrupted", "stopped, because solo gave the critical SMART warning 0x04: its reliability is degraded"),
        ("failed", "the controller of twin1 was reset"),
    ]
    intervals, samples = (read_table(lab.run, table, device="solo") for table in ("intervals", "telemetry"))
    assert len(intervals) > 4
    assert [samples[0]["critical_warning"], samples[-1]["critical_warning"]] == ["0", "4"]
    written = sum(float(row["write_bytes_per_s"]) * float(row["duration_s"]) for row in intervals)
    assert int(samples[-1]["host_bytes_written"]) == pytest.approx(written, abs=1_000_000)
    assert {row["flash_bytes_written"] + row["power_w"] for row in samples} == {""}
    kelvin = json.loads(guest.sh(f"nvme smart-log {PATHS['solo']} -o json"))["temperature"]
    with opened(lab.run / "report.html") as page:
        (chart,) = (chart for chart in page.evaluate(DRAWN) if "temperature against time" in chart["title"])
    assert [value for series, _, value in chart["points"] if series.startswith("solo")] == [kelvin - 273] * len(samples)
