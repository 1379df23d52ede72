"""Documentation of the format action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: format
short_description: Put devices in a format
description:
  - Sets each device's capacity, sector format and write cache, and reads them back. The first layout is saved.
  - If the guard refuses one device, none is changed.
options:
  format:
    description: An item as in a campaign's C(formats). It is required with O(devices).
    type: dict
  erased:
    description: Whether the whole drives have just been erased. If not, one that shrinks is erased first.
    type: bool
    default: false
extends_documentation_fragment: [ssd.lab.drives.or_tests, ssd.lab.drives.erasing, ssd.lab.run.under_way]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Put devices in a format
  ssd.lab.format:
    devices: "{{ lab_devices }}"
    format: {name: high-performance, capacity: 80%}
"""

RETURN = r"""
devices: {description: "For each, its C(name), C(path) and C(layout).", type: list, returned: success}
"""
