"""The firmware module."""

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
extends_documentation_fragment: [ssd.lab.drives, ssd.lab.drives.job]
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

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.ssd.lab.plugins.module_utils.operations import call
from ansible_collections.ssd.lab.plugins.module_utils.operations.firmware import run


def main() -> None:
    options = {**call.JOB, "image": {"type": "dict", "required": True}}
    module = AnsibleModule(argument_spec={**call.OPTIONS, **options}, supports_check_mode=True)
    module.exit_json(**call.answer(run, module.params, dry_run=module.check_mode))


if __name__ == "__main__":
    main()
