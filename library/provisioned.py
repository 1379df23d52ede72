"""Documentation of the provisioned action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: provisioned
short_description: Say which devices are still to be provisioned
description:
  - A device is provisioned if it was noted so in this format, and still has the shape that it had then.
options:
  campaign: {description: The campaign that has the format and the erase settings., type: str, required: true}
  format: {description: "The format's name. By default, the first.", type: str, default: ""}
  again: {description: Whether all are due in any case., type: bool, default: false}
  done: {description: Whether to note them as provisioned., type: bool, default: false}
extends_documentation_fragment: [ssd.lab.drives, ssd.lab.run.under_way]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Say which devices are still to be provisioned
  ssd.lab.provisioned:
    devices: "{{ lab_devices }}"
    campaign: storagereview
"""

RETURN = r"""
devices: {description: Those that are due., type: list, returned: success}
format: {description: For M(ssd.lab.format)., type: dict, returned: success}
erase: {description: The settings for M(ssd.lab.erase)., type: dict, returned: success}
"""
