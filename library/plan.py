"""Documentation of the plan action, which runs on the controller."""

from __future__ import annotations

DOCUMENTATION = r"""
module: plan
short_description: Plan a campaign, and create or resume its run
description:
  - Uses what the rig role found on each host, and checks C(lab_influxdb) if that is set. Run it once for all hosts.
options:
  campaign:
    description: A campaign's name or path.
    type: str
    required: true
  start:
    description: Whether to create the run. If not, and in check mode, the plan is only printed.
    type: bool
    default: true
  erases:
    description: Whether the playbook erases and formats for each test. If not, the plan says only what is overwritten.
    type: bool
    default: false
extends_documentation_fragment: [ssd.lab.run]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Plan a campaign and create its run
  ssd.lab.plan:
    campaign: storagereview
"""

RETURN = r"""
started: {description: Whether the run was created., type: bool, returned: success}
run_id: {description: The run's id., type: str, returned: success}
results_dir: {description: The full path of the folder that holds it., type: str, returned: success}
new_hosts: {description: The hosts that were planned now., type: list, returned: success}
resumed_hosts: {description: Those that the run had already., type: list, returned: success}
work:
  description: By host, its turns. Each has C(tests) that run together, and C(parts), the devices to prepare.
  type: dict
  returned: success
"""
