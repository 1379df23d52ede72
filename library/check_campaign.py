"""Documentation of the check_campaign action, which runs on the controller."""

from __future__ import annotations

DOCUMENTATION = r"""
module: check_campaign
short_description: Validate a campaign and the inventory's devices
description:
  - Contacts no host. Run it once for all hosts.
options:
  campaign:
    description: A campaign's name or path.
    type: str
    required: true
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Validate a campaign and the inventory's devices
  ssd.lab.check_campaign:
    campaign: storagereview
"""

RETURN = r"""
engines: {description: The engines that the campaign asks for., type: list, returned: success}
trials: {description: Jobs for M(ssd.lab.inspect_rig) to try., type: dict, returned: success}
"""
