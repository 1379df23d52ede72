"""Documentation of the seal action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: seal
short_description: Note on erased and formatted drives how they were prepared
description:
  - Writes the erase and the format to each drive's first block, where a Windows host finds them.
  - A host protected area is made to outlast a loss of power.
options:
  erased: {description: The C(devices) that M(ssd.lab.erase) returned., type: list, elements: dict, required: true}
  formatted: {description: The C(devices) that M(ssd.lab.format) returned., type: list, elements: dict, required: true}
extends_documentation_fragment: [ssd.lab.drives, ssd.lab.run.under_way]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Seal the drives
  ssd.lab.seal:
    devices: "{{ lab_devices }}"
    erased: "{{ erase_result.devices }}"
    formatted: "{{ format_result.devices }}"
"""
