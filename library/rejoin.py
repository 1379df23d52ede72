"""Documentation of the rejoin action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: rejoin
short_description: Take drives back for a run that is resumed or stopped
description:
  - Waits for an erase that went on alone, reserves the drives, and takes down a volume that no test uses.
extends_documentation_fragment: [ssd.lab.run, ssd.lab.drives]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Take drives back for a run that is resumed or stopped
  ssd.lab.rejoin:
    devices: "{{ lab_devices }}"
    run_id: nightly
"""
