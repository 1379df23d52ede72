"""Documentation of the restore action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: restore
short_description: Put drives and host settings back
description:
  - Gives each drive the layout that was saved before its first change, restores the host's settings, and releases it.
options:
  layouts:
    description: Whether to restore layouts. If not, they stay saved.
    type: bool
    default: true
  take_over:
    description: >-
      Whether to release drives that another run has reserved, and to attach a card whose tool was cut short.
      A drive under test is never released.
    type: bool
    default: false
extends_documentation_fragment: [ssd.lab.drives, ssd.lab.run.under_way]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Put drives and host settings back
  ssd.lab.restore:
    devices: "{{ lab_devices }}"
"""

RETURN = r"""
changes: {description: What was or would be changed., type: list, returned: success}
driver_on_trial: {description: "Whether a campaign's driver has yet to be taken out.", type: bool, returned: success}
"""
