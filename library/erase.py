"""Documentation of the erase action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: erase
short_description: Erase devices
description:
  - Erases each device by the strongest method that it offers, and checks that markers written before are gone.
  - If the guard refuses one device, none is erased.
options:
  whole:
    description: Whether a drive that was shrunk first grows to its full capacity.
    type: bool
    default: false
  keep:
    description: With the method V(none), the layout in which a saturated drive is left as it is.
    type: dict
extends_documentation_fragment: [ssd.lab.drives.or_tests, ssd.lab.drives.erasing, ssd.lab.run.under_way]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Erase devices
  ssd.lab.erase:
    devices: "{{ lab_devices }}"
"""

RETURN = r"""
devices:
  description: For each, its C(name), C(path), C(method), C(purge), C(time), C(duration_s), C(capacity) and C(markers).
  type: list
  returned: success
"""
