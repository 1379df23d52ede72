"""Documentation of the plan action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: plan
short_description: Plan a campaign, and create or resume its run
description:
  - Checks C(lab_influxdb) if that is set. Run it once for all hosts.
options:
  campaign:
    description: A campaign's name or path.
    type: str
    required: true
  found:
    description:
      - For each host of the play, its name as C(host), and the results of M(ssd.lab.identify) as C(contact), of
        M(ssd.lab.inspect_rig) as C(rig), and of M(ssd.lab.check_volume) for each client as C(clients).
      - C(driver_on_trial) names a driver that this playbook itself has put on the host.
    type: list
    elements: dict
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
    found: "{{ what_each_host_has }}"
"""

RETURN = r"""
started: {description: Whether the run was created., type: bool, returned: success}
run_id: {description: The run's id., type: str, returned: success}
results_dir: {description: The full path of the folder that holds it., type: str, returned: success}
run_dir: {description: "The run's own folder, or nothing if it was not started.", type: str, returned: success}
new_hosts: {description: The hosts that were planned now., type: list, returned: success}
resumed_hosts: {description: Those that the run had already., type: list, returned: success}
work:
  description: By host, its batches. Each has the C(tests) that run together, and their C(driver) and C(volume).
  type: dict
  returned: success
"""
