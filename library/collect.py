"""Documentation of the collect action, which runs on the controller."""

from __future__ import annotations

DOCUMENTATION = r"""
module: collect
short_description: Move tests' results from a host to the results folder
description:
  - Waits for a test that is still running. The host's copy is removed only after the tables hold the test.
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
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Move tests' results from a host to the results folder
  ssd.lab.collect:
    run_id: nightly
"""
