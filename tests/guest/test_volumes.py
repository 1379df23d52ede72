"""Stripes and shares on the guest's drives. The clients are the guest itself, under other names."""

from datetime import datetime

import pytest

from rigs.clocks import thirty_seconds_ahead
from rigs.guest import MIB
from support import applications, brief, chart_sources, read_manifest, read_table
from support.drives import PATHS, POOL, SOLO, TWIN1

pytestmark = pytest.mark.long

PASSWORD = "p@ss 'word\" $HOME,é"
LEFT = "cat /proc/mdstat /proc/mounts; ps -e -o args=; find /var/lib/ssdlab/volumes -mindepth 1"


def assert_nothing_is_left(guest):
    assert not [
        line for line in guest.sh(LEFT).splitlines() if "ssdlab" in line and "find" not in line and "ps -e" not in line
    ]


def test_two_nvme_drives_striped_shared_and_driven_by_two_clients_whose_clocks_differ(drives, lab):
    guest = drives.guest
    guest.sh("cat >/opt/ahead.so", thirty_seconds_ahead(lab.home).read_bytes())
    guest.sh(
        "cat >/opt/ahead; chmod +x /opt/ahead", b'#!/bin/sh\nLD_PRELOAD=/opt/ahead.so exec /usr/bin/python3 "$@"\n'
    )
    share = {"address": "127.0.0.1", "port": 4455, "clients": ["one", "two"], "user": "reviewer", "password": PASSWORD}
    lab.hosts["guest"].update(lab_devices=[SOLO, TWIN1], lab_share=share)
    lab.hosts.update(one=guest.variables, two={**guest.variables, "ansible_python_interpreter": "/opt/ahead"})
    loads = {"threads": [1], "queue_depths": [1, 2, 4], "step": "1s", "fio_options": {"rate_iops": 20}}
    fixed = {"duration": "2s", "interval": "1s", "threads": 1, "queue_depth": 2}
    lab.campaign({"method": "shared", "volume": {"file_size": "4MiB"}, "fixed": fixed, **loads})
    sibling = guest.checksum("twin2")
    played = lab.play("review.yml", "-vvv")
    assert played.returncode == 0, played.stdout[-8000:]

    local, remote = read_manifest(lab.run)["tests"]
    for test in (local, remote):
        assert [member["erase"]["purge"] for member in test["volume"]["members"]] == [True, True]
    assert [(one["name"], one["transport"]) for one in remote["generators"]] == [("one", "TCP"), ("two", "TCP")]
    for step in range(1, 6):
        total, one, two = read_table(lab.run, "points", origin="remote", step=step)
        apart_s = (datetime.fromisoformat(two["time"]) - datetime.fromisoformat(one["time"])).total_seconds() - 30
        print(f"step {step}: {apart_s * 1000:.0f} ms apart, at most {total['start_spread_ms']} by their own account")
        assert abs(apart_s) * 1000 <= float(total["start_spread_ms"]) + 50
        if step > 1:
            assert float(total["iops"]) == pytest.approx(float(one["iops"]) + float(two["iops"]), rel=1e-3)
    charts = [chart for chart in chart_sources(lab.run) if "measured steps" in chart or "fixed load" in chart]
    assert len(charts) == 9
    assert all("stripe, stock, local" in chart and "stripe, stock, remote" in chart for chart in charts)

    for name in ("solo", "twin1"):
        used = guest.disk(name).read_bytes()[: 16 * MIB]
        assert len(used) - used.count(0) > 3 * MIB
    assert guest.checksum("twin2") == sibling
    assert_nothing_is_left(guest)
    assert guest.ssh(f"blkid -p {PATHS['solo']} {PATHS['twin1']}").stdout == b""
    files = [path for path in lab.run.rglob("*") if path.is_file()]
    assert not [text for text in (played.stdout.encode(), *(path.read_bytes() for path in files)) if b"p@ss" in text]


def test_the_clients_reads_reach_the_drive_although_the_file_would_fit_in_the_servers_memory(drives, lab):
    guest = drives.guest
    share = {"address": "127.0.0.1", "port": 4455, "clients": ["one"], "user": "reviewer", "password": PASSWORD}
    lab.hosts["guest"].update(lab_devices=[POOL], lab_share=share)
    lab.hosts["one"] = guest.variables
    assert int(guest.sh("awk '/MemAvailable/ {print $2}' /proc/meminfo")) * 1024 > 700 * MIB
    stream = {"name": "stream", "read_pct": 100, "block_size": "1M", "access": "sequential"}
    test = {"method": "shared", "origins": ["remote"], "volume": {"layout": "jbod", "file_size": "400MiB"}}
    fixed = {"duration": "4s", "interval": "1s", "threads": 1, "queue_depth": 1}
    loads = {"workloads": ["stream"], "threads": [1], "queue_depths": [1], "step": "1s", "fixed": fixed}
    lab.campaign({**test, **loads}, workloads=[stream], fio_options={"rate": "16m"})
    before = guest.bytes_read("pool1")
    played = lab.play()
    assert played.returncode == 0, played.stdout[-8000:]
    from_the_drive = guest.bytes_read("pool1") - before
    rows = [row for row in read_table(lab.run, "points", generator="total") if row["phase"] != "fill"]
    asked_for = sum(float(row["read_iops"]) * float(row["duration_s"]) for row in rows) * MIB
    print(f"The clients read {asked_for / MIB:.0f} MiB, and the drive {from_the_drive / MIB:.0f} MiB.")
    assert from_the_drive > 0.9 * asked_for > 8 * MIB
    assert not guest.sh("find /sys/fs/cgroup -maxdepth 1 -name '*ssdlab*'")


def test_a_hot_drive_in_the_server_stops_its_clients(drives, lab):
    """QEMU's drives are at 50 °C."""
    share = {"address": "127.0.0.1", "port": 4455, "clients": ["one"], "user": "reviewer", "password": PASSWORD}
    lab.hosts["guest"].update(lab_devices=[SOLO], lab_share=share)
    lab.hosts["one"] = drives.guest.variables
    test = {"method": "shared", "origins": ["remote"], "volume": {"layout": "jbod", "file_size": "4MiB"}}
    loads = {"threads": [1], "queue_depths": [1], "step": "1s"}
    fixed = {"duration": "2s", "interval": "1s", "threads": 1, "queue_depth": 1}
    lab.campaign(*({**test, **loads, "fixed": fixed, "max_temperature": limit} for limit in (60, 45)))
    played = lab.play()
    cool, hot = read_manifest(lab.run)["tests"]
    assert (cool["status"], hot["status"]) == ("ok", "interrupted"), played.stdout[-8000:]
    assert "max_temperature" in hot["reason"]
    assert_nothing_is_left(drives.guest)


def test_a_raw_stripe_and_xfs_side_by_side_leave_another_array_alone(drives, lab):
    guest = drives.guest
    foreign = f"mdadm --build /dev/md77 --level=0 --chunk=64 --raid-devices=2 {PATHS['clone1']} {PATHS['clone2']}"
    lab.hosts["guest"]["lab_devices"] = [SOLO, POOL]
    quick = {
        "precondition": {"duration": "1s", "max_duration": "1s", "interval": "500ms", "threads": 1},
        "threads": [1],
    }
    on_xfs = {"layout": "jbod", "filesystem": "xfs", "file_size": "2MiB"}
    lab.campaign(brief(volume="stripe", **quick), brief(volume=on_xfs, devices=["pool"], **quick))
    with drives.meanwhile(foreign, "mdadm --stop /dev/md77"):
        played = lab.play()
        assert played.returncode == 0, played.stdout
        assert "md77 : active" in guest.sh("cat /proc/mdstat")
    stripe, jbod = read_manifest(lab.run)["tests"]
    assert (stripe["layout"]["capacity"], jbod["layout"]["capacity"]) == (80 * MIB, 2 * MIB)
    assert "filename=/dev/md1" in next(lab.run.glob("raw/*/01-*/*.fio")).read_text()
    with guest.disk("pool1").open("rb") as stream:
        assert not stream.read(4096).strip(b"\0")
    assert_nothing_is_left(guest)


@pytest.mark.parametrize("filesystem", ["ext4", "xfs"])
def test_applications(drives, lab, filesystem):
    """The drive has another namespace, and the guest is too slow for a prompt handover or for etcd's target."""
    lab.hosts["guest"]["lab_devices"] = [POOL]
    test, campaign = applications(filesystem=filesystem, formats=[{"name": "part", "capacity": "400MiB"}])
    campaign["workloads"][1]["file_size"] = "8MiB"
    campaign["gates"][0].update(max="10s", accept=["not_saturated", "shared_drive", "pause_before"])
    lab.campaign({**test, "step": "2s"}, **campaign)
    played = lab.play()
    assert played.returncode == 0, played.stdout
    manifest, rows = read_manifest(lab.run), read_table(lab.run, "averages")
    assert [gate["status"] for gate in manifest["gates"]] == ["passed"]
    assert {(row["device"], row["filesystem"], row["status"]) for row in rows} == {("pool", filesystem, "ok")}
    for side in ("write", "read"):
        (row,) = (row for row in rows if row["load"].startswith(f"checkpoint {side}"))
        assert float(row[f"drive_{side}_bytes_per_s"]) * float(row["duration_s"]) == pytest.approx(64 * MIB, rel=0.03)
    assert_nothing_is_left(drives.guest)
