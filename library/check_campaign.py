"""Documentation of the check_campaign action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: check_campaign
short_description: Validate a campaign and the inventory's devices
description:
  - Contacts no host. Run it once for all hosts.
  - For a run that exists, it refuses a campaign or devices that have changed otherwise than by growing.
options:
  campaign:
    description: A campaign's name or path.
    type: str
    required: true
  start:
    description: Whether a run is to start, which an unfinished one on the same devices then prevents.
    type: bool
    default: true
extends_documentation_fragment: [ssd.lab.run]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Validate a campaign and the inventory's devices
  ssd.lab.check_campaign:
    campaign: storagereview
"""

RETURN = r"""
engines: {description: The engines that the campaign asks for., type: list, returned: success}
jobs_to_check: {description: Jobs for M(ssd.lab.inspect_rig) to try., type: dict, returned: success}
volumes: {description: "By host, its C(volumes) and C(clients).", type: dict, returned: success}
resumed: {description: "The hosts that the run has already, with their fio.", type: dict, returned: success}
growing: {description: "Those of them on which it grows, with their further devices.", type: dict, returned: success}
run_id: {description: The id of a run that is resumed., type: str, returned: success}
"""
