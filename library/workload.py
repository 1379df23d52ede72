"""Documentation of the workload action, which runs on the controller."""

from __future__ import annotations

DOCUMENTATION = r"""
module: workload
short_description: Run planned tests
description:
  - Renders each test's fio jobs, starts the runner detached, and copies its journal until it ends.
  - Tests that were started before are left alone.
options:
  erased:
    description: What M(ssd.lab.erase) returned, to be recorded with the next test on each device.
    type: list
    elements: dict
    default: []
  formatted:
    description: What M(ssd.lab.format) returned. A test in that format uses the layout that was read back.
    type: list
    elements: dict
    default: []
  conditions:
    description: What M(ssd.lab.tune) returned, to be recorded with each test.
    type: dict
    default: {}
  driver:
    description: The name of the campaign's driver that is in place.
    type: str
extends_documentation_fragment: [ssd.lab.run, ssd.lab.run.host_tests]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Run planned tests
  ssd.lab.workload:
    run_id: nightly
"""
