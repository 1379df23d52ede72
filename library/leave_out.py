"""Documentation of the leave_out action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: leave_out
short_description: Name a host that is left out for having no devices
description:
  - Fails if one of the host's variables is a near miss of one of ssdlab's.
options: {}
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Name a host without devices
  ssd.lab.leave_out:
  when: lab_devices | default([]) is falsy
"""
