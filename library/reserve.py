"""Documentation of the reserve action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: reserve
short_description: Keep other runs off drives
description:
  - Holds the drives for this playbook, until M(ssd.lab.restore) releases them.
options:
  run_id:
    description: The name under which other runs are told of it.
    type: str
    required: true
extends_documentation_fragment: [ssd.lab.drives, ssd.lab.run.under_way]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Keep other runs off drives
  ssd.lab.reserve:
    devices: "{{ lab_devices }}"
    run_id: nightly
"""

RETURN = r"""
changed: {description: Whether a drive was not yet held., type: bool, returned: success}
"""
