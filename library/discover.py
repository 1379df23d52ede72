"""Documentation of the discover action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: discover
short_description: List a host's drives
description:
  - Prints each drive, what can be done with it or why it is off limits, and inventory entries for those that are free.
  - Changes nothing, except to install missing tools if asked to.
options:
  install:
    description: Whether to install nvme-cli, hdparm and sg3_utils where they are needed and missing.
    type: bool
    default: false
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: List a host's drives
  ssd.lab.discover:
    install: true
"""

RETURN = r"""
drives: {description: "For each, its C(device), C(survey), C(link) and C(off_limits).", type: list, returned: success}
entries: {description: "Items for C(lab_devices), without C(destroy_data).", type: list, returned: success}
"""
