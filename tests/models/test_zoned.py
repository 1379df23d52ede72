"""Zoned drives are refused, by every way to a drive."""

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from support import brief
from support.modules import entry
from support.playbooks import said


@pytest.mark.parametrize(
    ("name", "zoned", "quirks"),
    [
        ("datacentre", "host-managed", {}),
        ("dual-path", "host-managed", {}),
        ("frozen", "host-aware", {}),
        ("frozen", "host-aware", {"zoned_queue": "none"}),
    ],
)
def test_a_zoned_drive_is_refused_and_discovery_says_so(host, drives, name, zoned, quirks):
    drive = host.plug(name, zoned=zoned, **quirks)
    drive.medium.fill()
    device, message = entry(drive), rf"is a zoned drive \({zoned}\)"
    planning = {"fio": "fio", "engines": [], "jobs_to_check": {}, "work_dir": "/var/lib/ssdlab/work"}
    for step in (
        lambda: drives.erase(device, erase="discard"),
        lambda: drives.format(device, capacity="80%"),
        lambda: drives.call("inspect_rig", device, **planning),
        lambda: drives.call("inspect_rig", {"name": "read", "serial": drive.serial, "read_only": True}, **planning),
    ):
        with pytest.raises(LabError, match=message):
            step()
    assert drive.medium.has_old_data()
    (found,) = drives.discover()
    assert f"is a zoned drive ({zoned})" in found["off_limits"]


def test_a_drive_that_manages_its_own_zones_is_tested_like_any_other(host, drives):
    drive = host.plug("frozen", zoned="drive-managed", zoned_queue="none")
    assert drives.erase(entry(drive))["purge"]


@pytest.mark.parametrize("playbook", ["review.yml", "playbooks/provision.yml"])
def test_a_playbook_refuses_a_zoned_drive_before_it_changes_any(host, lab, playbook):
    plain, zoned = host.plug("p4510"), host.plug("datacentre", zoned="host-managed")
    lab.hosts["rig"]["lab_devices"] = [entry(plain), entry(zoned)]
    lab.campaign(brief(fill=False))
    played = lab.play(playbook)
    assert (played.returncode, plain.changes(), zoned.changes()) == (2, [], [])
    assert f"device 'datacentre': {zoned.path} is a zoned drive (host-managed)" in said(played)
