"""Documentation of the identify action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: identify
short_description: See whether a host answers, and what its drives are
description:
  - A host that cannot be reached is no failure. A drive that is under test is not disturbed.
options:
  fio_path:
    description: The fio of a run that is resumed. Without it, the host is only asked whether it is there.
    type: str
extends_documentation_fragment: [ssd.lab.drives]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: See whether a host answers, and what its drives are
  ssd.lab.identify:
    devices: "{{ lab_devices }}"
"""

RETURN = r"""
lost: {description: Why the host cannot be reached., type: str, returned: if it cannot}
devices: {description: What each drive is now., type: dict, returned: with O(fio_path)}
"""
