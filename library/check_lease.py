"""Documentation of the check_lease action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: check_lease
short_description: Refuse a host on which another controller works on the run
description:
  - A playbook that has given no sign of life on the host for 45 seconds loses the host. This waits for up to that long.
extends_documentation_fragment: [ssd.lab.run]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Refuse a host on which another controller works on the run
  ssd.lab.check_lease:
    run_id: nightly
"""
