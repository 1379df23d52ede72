"""The buffers that ssdlab's own ioctls hand to a drive."""

import pytest

from support import REPO

READ_SENSOR = """
import sys
from module_utils.platform.linux import disks, sensors
print(sensors.open_sensor(disks.by_path(sys.argv[1]), needs_temperature=True).read()["temperature_c"])
"""


@pytest.mark.parametrize("name", ["datacentre", "frozen", "dual-path"])
def test_each_buffer_of_a_telemetry_sample_has_whole_pages_to_itself(host, name):
    drive = host.plug(name)
    printed = host.sh(f"cd {REPO}; {host.python} -c '{READ_SENSOR}' {drive.path}")
    assert round(float(printed)) == drive.temperature
    assert set(drive.buffer_offsets) == {0}
