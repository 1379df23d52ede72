"""Power states of modelled NVMe drives, through the real nvme-cli."""

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from support.modules import entry

WATTS = (25, 18, 12, 0.005)


def test_a_state_is_set_and_the_drives_own_comes_back(host, drives):
    drive = host.plug("datacentre", watts=WATTS, power_state=0x41)
    assert drives.format(entry(drive), power_state=2)["power_state"] == 2
    assert drive.power_state == 0x42, "the hint about the workload stays"
    drives.format(entry(drive))
    assert drive.power_state == 0x41
    assert drives.restore(entry(drive)) == []
    for state in (0, 2):
        drives.format(entry(drive), power_state=state)
    (change,) = drives.restore(entry(drive))
    assert change.endswith("power state 1")
    assert (drive.power_state, drives.restore(entry(drive))) == (0x41, [])


def test_a_drive_that_was_asleep_gets_its_first_state_and_other_formats_leave_it_asleep(host, drives):
    drive = host.plug("datacentre", watts=WATTS, power_state=3)
    drives.format(entry(drive), write_cache=False)
    assert drive.power_state == 3
    drives.format(entry(drive), power_state=2)
    drives.restore(entry(drive))
    assert (drive.power_state, drive.cache) == (0, 1)


def test_a_drive_that_ignores_the_command_is_caught(host, drives):
    drive = host.plug("datacentre", watts=WATTS)
    drive.before["get-feature"] = lambda _: setattr(drive, "power_state", 0)
    with pytest.raises(LabError, match="still in power state 0, although setting state 1 reported success"):
        drives.format(entry(drive), power_state=1)


@pytest.mark.parametrize(
    ("name", "keys", "state", "message"),
    [
        ("datacentre", {}, 3, "the drive works only in 0, 1, 2"),
        ("shared", {"namespace": 1}, 1, "cannot be done: it would also reach"),
    ],
)
def test_a_state_that_is_refused(host, drives, name, keys, state, message):
    drive = host.plug(name, watts=WATTS)
    with pytest.raises(LabError, match=message):
        drives.format(entry(drive, **keys), power_state=state)
    assert drive.changes() == []
