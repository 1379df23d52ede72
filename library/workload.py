"""Documentation of the workload action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: workload
short_description: Run planned tests
description:
  - Renders each test's fio jobs, starts the runner detached, and copies its journal until it ends.
  - Tests that were started before are left alone. One with clients is only begun; call it again for each.
  - It fails if a test does. C(is_fault) then says whether faults of the drives were the only reason.
options:
  driver:
    description: The name of the campaign's driver that is in place.
    type: str
extends_documentation_fragment: [ssd.lab.run, ssd.lab.run.host_tests, ssd.lab.run.client, ssd.lab.run.prepared]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Run planned tests
  ssd.lab.workload:
    run_id: nightly
"""
