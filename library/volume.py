"""Documentation of the volume action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: volume
short_description: Build a test's volume, or take it down
description:
  - The members pass the guard. A test with clients also gets its share, from C(lab_share).
  - Only what was noted while building is taken down.
options:
  test: {description: The test's id., type: str, required: true}
  state: {description: Whether it is to be there., type: str, choices: [present, absent], default: present}
extends_documentation_fragment: [ssd.lab.run, ssd.lab.run.prepared]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Build a test's volume, or take it down
  ssd.lab.volume:
    run_id: nightly
    test: rig1/01-stripe-stock-4k
"""
