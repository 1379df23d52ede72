"""The provisioned module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: provisioned
short_description: Say which devices are still to be provisioned
description:
  - A device is provisioned if it was noted so in this format, and still has the shape that it had then.
options:
  campaign: {description: The campaign that has the format and the erase settings., type: str, required: true}
  format: {description: "The format's name. By default, the first.", type: str, default: ""}
  again: {description: Whether all are due in any case., type: bool, default: false}
  done: {description: Whether to note them as provisioned., type: bool, default: false}
extends_documentation_fragment: [ssd.lab.drives]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Say which devices are still to be provisioned
  ssd.lab.provisioned:
    devices: "{{ lab_devices }}"
    campaign: storagereview
"""

RETURN = r"""
devices: {description: Those that are due., type: list, returned: success}
format: {description: For M(ssd.lab.format)., type: dict, returned: success}
erase: {description: The settings for M(ssd.lab.erase)., type: dict, returned: success}
"""

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.ssd.lab.plugins.module_utils.operations import call
from ansible_collections.ssd.lab.plugins.module_utils.operations.provisioned import run


def main() -> None:
    options = {"format": {"type": "dict", "required": True}, "done": {"type": "bool", "default": False}}
    module = AnsibleModule(argument_spec={**call.OPTIONS, **options}, supports_check_mode=True)
    module.exit_json(**call.answer(run, module.params, dry_run=module.check_mode))


if __name__ == "__main__":
    main()
