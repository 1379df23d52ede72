"""Documentation of the tune action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: tune
short_description: Set a host up for measuring
description:
  - Sets the CPU governor and the devices' I/O scheduler, saving what they were, and reads the conditions of a test.
extends_documentation_fragment: [ssd.lab.drives.or_tests, ssd.lab.drives.tuning, ssd.lab.run.under_way]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Set a host up for measuring
  ssd.lab.tune:
    devices: "{{ lab_devices }}"
"""

RETURN = r"""
conditions: {description: "By device, its scheduler, driver, link and power.", type: dict, returned: success}
changes: {description: What was or would be changed., type: list, returned: success}
"""
