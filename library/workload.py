"""Documentation of the workload action, which runs on the controller."""

from __future__ import annotations

DOCUMENTATION = r"""
module: workload
short_description: Run planned tests
description:
  - Renders each test's fio jobs, starts the runner detached, and copies its journal until it ends.
  - Tests that were started before are left alone.
options:
  run_id:
    description: The run's id.
    type: str
  results_dir:
    description: The folder that holds the run's folder.
    type: str
    default: results
  tests:
    description: Ids of tests of this host. By default, all of them.
    type: list
    elements: str
  reconnect_s:
    description: For how many seconds a lost connection is tried again.
    type: float
    default: 600
  erased:
    description: What M(ssd.lab.erase) returned, to be recorded with the next test on each device.
    type: list
    elements: dict
    default: []
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Run planned tests
  ssd.lab.workload:
    run_id: nightly
"""
