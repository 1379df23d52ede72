"""Documentation of the mark_failed action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: mark_failed
short_description: Record why a test could not be run
description:
  - A test that is already over keeps its status.
options:
  tests: {description: The tests' ids., type: list, elements: str, required: true}
  failure: {description: The result of the task that failed., type: dict, required: true}
extends_documentation_fragment: [ssd.lab.run]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Record why a test could not be run
  ssd.lab.mark_failed:
    run_id: nightly
    tests: [rig1/01-sn150-stock-4k]
    failure: "{{ ansible_failed_result }}"
"""
