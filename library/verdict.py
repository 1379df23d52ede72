"""Documentation of the verdict action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: verdict
short_description: Fail unless all tests of a run succeeded
description:
  - Also says how to fetch results that are still on a host, or to publish those that InfluxDB lacks.
  - If the lab has done its work and a gate or a drive did not pass, it also returns its message as C(verdict).
  - With --limit, it answers for those hosts alone.
options:
  complete:
    description: Whether all tests must have succeeded. If not, they need only be collected.
    type: bool
    default: true
  by_host:
    description: Whether to return C(failures), a message for each host that is to blame, for a later task to fail it.
    type: bool
    default: false
  whole:
    description: Whether it answers for all hosts of the run, and not only for those of the play.
    type: bool
    default: false
  unrestored:
    description: Why each host that could not be restored was not. Any such reason fails the task.
    type: list
    elements: str
    default: []
extends_documentation_fragment: [ssd.lab.run]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Fail unless all tests of a run succeeded
  ssd.lab.verdict:
    run_id: nightly
"""
