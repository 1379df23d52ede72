"""Resizing modelled NVMe drives, through the real nvme-cli."""

import json
import os
import signal
from pathlib import Path

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from rigs.models import nvme
from support.modules import entry

GIB = 2**30


def resizable(drive, **keys):
    return entry(drive, resize="namespace", **keys)


@pytest.mark.parametrize("name", ["datacentre", "p4510", "sn640", "sn200"])
def test_by_default_a_smaller_format_is_a_range_after_a_purge(host, drives, name):
    drive = host.plug(name)
    (factory,), wwn = drive.sizes(), drive.spaces[1].wwn
    assert drives.format(entry(drive), name="stock")["capacity"] == factory
    found = drives.format(entry(drive), capacity="80%")
    assert (found["mechanism"], found["capacity"]) == ("restricted range", factory * 8 // 10 // 4096 * 4096)
    assert drives.restore(entry(drive)) == []
    assert set(drive.changes()) <= {"format", "sanitize"}
    assert (drive.sizes(), drive.spaces[1].wwn) == ([factory], wwn)


@pytest.mark.parametrize("name", ["sn640", "sn200"])
def test_a_namespace_a_little_under_the_total_is_stock_and_comes_back_at_its_own_size(host, drives, name):
    drive = host.plug(name)
    factory = drive.sizes()
    assert not drives.format(resizable(drive), name="stock")["changed"]
    assert drive.changes() == []
    assert drives.format(resizable(drive), capacity="80%")["mechanism"] == "namespace"
    drives.restore(resizable(drive))
    assert drive.sizes() == factory


def test_a_namespace_is_erased_whole_then_resized_then_restored(host, drives):
    drive = host.plug("datacentre")
    device = resizable(drive)
    assert drives.format(device, capacity="80%", check=True)["changed"]
    assert drive.changes() == []
    found = drives.format(device, capacity="80%")
    assert drive.sizes() == [found["capacity"]] == [drive.total * 8 // 10 // drive.granularity * drive.granularity]
    assert drive.changes() == ["sanitize", "delete-ns", "create-ns", "attach-ns"]
    assert {drive.sent(name)[0].timeout_ms for name in ("delete-ns", "create-ns")} == {4 * 3600 * 1000}
    assert drives.format(device, capacity="80%") == {**found, "changed": False}
    assert drives.erase(device, whole=True)["capacity"] == drive.total
    drives.format(device, capacity="80%", erased=True)
    assert drives.restore(device, check=True)
    assert drive.sizes() == [found["capacity"]]
    assert len(drives.restore(device)) == 1
    assert (drive.sizes(), drives.restore(device)) == ([drive.total], [])


def test_a_drive_that_rejects_its_own_total_comes_back_at_a_whole_gib_and_the_loss_is_told(host, drives):
    drive = host.plug("p4510")
    drives.format(resizable(drive), capacity="80%")
    told = " ".join(drives.restore(resizable(drive)))
    assert drive.sizes() == [1863 * GIB]
    assert "17,915,904 bytes" in told
    assert drives.restore(resizable(drive)) == []
    assert not drives.format(entry(drive), name="stock")["changed"]


def test_a_drive_that_arrives_resized_is_never_stock(host, drives):
    drive = host.plug("datacentre", namespaces=[512 * GIB])
    with pytest.raises(LabError, match=r"holds 512 GiB of its factory capacity.*`resize: namespace`"):
        drives.format(entry(drive), name="stock")
    assert drive.changes() == []
    assert drives.format(resizable(drive), name="stock")["capacity"] == drive.total
    drives.restore(resizable(drive))
    assert drive.sizes() == [512 * GIB]


def test_a_new_namespace_keeps_its_nvm_set_endurance_group_and_storage_tag_mask(host, drives):
    features = ["format", "namespaces", "storage-tags", "placement"]
    drive = host.plug("datacentre", features=features, nvm_set=2, endurance_group=3, storage_tag_mask=0xF0F)
    drives.format(resizable(drive), capacity="80%")
    drives.restore(resizable(drive))
    assert drive.sizes() == [drive.total]
    # nvme-cli lays the fields out by libnvme's structure, which owes nothing to ssdlab or to the model.
    host.use("trixie", "nvme")
    blocks = drive.total // 512
    host.sh(
        f"nvme create-ns {drive.path.removesuffix('n1')} --nsze={blocks} --ncap={blocks} --flbas=0 "
        "--nvmset-id=2 --endg-id=3 --lbstm=0xf0f || true"
    )
    shrinking, restoring, by_nvme_cli = (command.data for command in drive.sent("create-ns"))
    assert (shrinking[16:], restoring) == (by_nvme_cli[16:], by_nvme_cli)


def test_a_way_back_that_names_no_endurance_group_leaves_the_choice_to_the_drive(host, drives):
    drive = host.plug("datacentre", nvm_set=2, endurance_group=3)
    drive.rejects["create-ns"] = nvme.INVALID_FIELD
    with pytest.raises(LabError, match="the device is away"):
        drives.format(resizable(drive), capacity="80%")
    drive.rejects.clear()
    (file,) = host.kernel.outside("/var/lib/ssdlab/layouts").glob("*.json")
    record = json.loads(file.read_text())
    assert record["absent"]["namespace"].pop("endg-id", None) == 3
    file.write_text(json.dumps(record))
    drives.restore(resizable(drive))
    assert drive.sizes() == [drive.total]


def test_a_namespace_with_placement_handles_is_not_replaced(host, drives):
    drive = host.plug("datacentre", features=["format", "namespaces", "placement", "placement-on"], endurance_group=1)
    with pytest.raises(LabError, match="`resize: namespace` is not possible: a new namespace would lose its placement"):
        drives.format(resizable(drive), capacity="80%")
    assert drive.changes() == []


def accept_only(drive, is_accepted):
    def check(command):
        nvme.require(is_accepted(int.from_bytes(command.data[:8], "little") * 512), nvme.INVALID_FIELD)

    drive.before["create-ns"] = check


def test_a_shrink_that_is_rejected_is_undone(host, drives):
    drive = host.plug("datacentre")
    accept_only(drive, lambda size: size == drive.total)
    with pytest.raises(LabError, match=r"status 0x2 .*; the namespace is back at its last size"):
        drives.format(resizable(drive), capacity="40%")
    assert drive.sizes() == [drive.total]


def test_a_drive_gets_a_namespace_while_any_size_would_do(host, drives):
    drive = host.plug("datacentre")
    accept_only(drive, lambda size: size < 100 * GIB)
    with pytest.raises(LabError, match="the namespace is back at") as refusal:
        drives.format(resizable(drive), capacity="80%")
    assert f"{drive.sizes()[0]:,} bytes, a size that it took" in str(refusal.value)


@pytest.mark.parametrize("before", ["create-ns", "attach-ns"])
def test_a_kill_in_the_middle_of_a_resize(host, drives, lab, before):
    drive = host.plug("datacentre")
    device = resizable(drive)

    def kill_the_tools_parent(command):
        del drive.before[before]
        os.kill(int(Path(f"/proc/{command.pid}/stat").read_text().split()[3]), signal.SIGKILL)
        raise nvme.StatusError(nvme.INVALID_FIELD)

    drives.call("reserve", device, run_id="crashed")
    drive.before[before] = kill_the_tools_parent
    with pytest.raises(LabError, match="cut short: its process was killed"):  # noqa: PT012
        while drives.format(device, capacity="80%", job="job"):
            pass
    assert drive.sizes() == []
    with pytest.raises(LabError, match=r"a change of its format was cut short; run the playbook ssd.lab.restore"):
        drives.erase(device)
    lab.hosts["rig"]["lab_devices"] = [device]
    played = lab.play("playbooks/restore.yml")
    assert played.returncode == 0, played.stdout
    assert "rig: release the drives of the run crashed" in played.stdout
    assert drive.sizes() == [drive.total]
    assert host.sh("find /var/lib/ssdlab -name '*.json'") == ""
