"""Documentation of the prepare_test action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: prepare_test
short_description: Erase and format the devices of a planned test
description:
  - Does for one test what the roles C(erase), C(format) and C(rig) do, in one call to the host for each device.
  - What is read back from the devices is kept in the run, for M(ssd.lab.workload) in the same playbook.
options:
  test: {description: The id of a test of this host., type: str, required: true}
extends_documentation_fragment: [ssd.lab.run, ssd.lab.drives.tuning]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Erase and format the devices of a planned test
  ssd.lab.prepare_test:
    run_id: nightly
    test: rig1/01-sn150-stock-4k
"""
