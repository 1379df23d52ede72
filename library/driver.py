"""Documentation of the driver action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: driver
short_description: Install, load and check the devices' drivers
description:
  - For the role C(ssd.lab.driver), which brings files to the host and reboots it.
options:
  names:
    description: The names of the devices that are meant. By default, all.
    type: list
    elements: str
  wanted:
    description: A driver to install for good, in place of each device's own C(driver).
    type: dict
  trial:
    description: A driver to use until the next call without it.
    type: dict
  may_reboot:
    description: Whether changes may be made that take a reboot.
    type: bool
    default: false
  rebooted:
    description: Only check the drivers, after the reboot that an earlier call asked for.
    type: bool
    default: false
extends_documentation_fragment: [ssd.lab.drives, ssd.lab.run.under_way]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Install, load and check the devices' drivers
  ssd.lab.driver:
    devices: "{{ lab_devices }}"
    trial: {module: nvme, parameters: {poll_queues: 2}}
"""

RETURN = r"""
changes: {description: What was or would be changed., type: list, returned: success}
files: {description: "What to copy first, as C(src) and C(dest).", type: list, returned: success}
urls: {description: "What to download first, as C(url), C(dest) and C(checksum).", type: list, returned: success}
reboot: {description: Whether the changes wait for a reboot., type: bool, returned: success}
"""
