"""Documentation of the firmware action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: firmware
short_description: Update the firmware of drives
description:
  - The drives pass the guard. If one is of another model, none is updated.
  - The image is verified on the controller and on the host, and the revision is read back.
options:
  image:
    description: The keys C(model), C(revision), C(source), and optionally C(slot) and C(devices).
    type: raw
    required: true
extends_documentation_fragment: [ssd.lab.drives, ssd.lab.run.under_way]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Update the firmware of drives
  ssd.lab.firmware:
    devices: "{{ lab_devices }}"
    image: "{{ lab_firmware }}"
"""

RETURN = r"""
changes: {description: What was or would be updated., type: list, returned: success}
"""
