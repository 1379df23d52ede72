"""Documentation of the next_tests action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: next_tests
short_description: Say which tests a host starts now
description:
  - None while the host has another under way or is out of reach, or the run is stopped.
  - A test that a reboot cut short gets another attempt, and the earlier one is kept.
options:
  tests: {description: Ids of tests of this host., type: list, elements: str, required: true}
  restarts: {description: How often one playbook starts a test again., type: int, default: 1}
extends_documentation_fragment: [ssd.lab.run]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Say which tests a host starts now
  ssd.lab.next_tests:
    run_id: nightly
    tests: [rig1/01-sn150-stock-4k]
"""

RETURN = r"""
due: {description: The tests to prepare and run., type: list, returned: success}
renewed: {description: Whether any has just been given another attempt., type: bool, returned: success}
"""
