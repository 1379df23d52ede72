"""Documentation of the plan_preparation action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: plan_preparation
short_description: Choose the drives to prepare for Windows, and their format
description:
  - Returns C(devices), C(format) and C(erase). Files, and the drives of Windows hosts, are left out.
options:
  names: {description: "Those to prepare, or none for all.", type: list, elements: str, default: []}
  campaign: {description: A campaign's name or path., type: str, required: true}
  format: {description: One of its formats. It may be empty if there is only one., type: str, default: ""}
extends_documentation_fragment: [ssd.lab.drives]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Choose the drives and the format
  ssd.lab.plan_preparation:
    devices: "{{ lab_devices }}"
    campaign: storagereview
    format: high-performance
"""
