"""The seal module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: seal
short_description: Note on erased and formatted drives how they were prepared
description:
  - Writes the erase and the format to each drive's first block, where a Windows host finds them.
  - A host protected area is made to outlast a loss of power.
options:
  erased: {description: The C(devices) that M(ssd.lab.erase) returned., type: list, elements: dict, required: true}
  formatted: {description: The C(devices) that M(ssd.lab.format) returned., type: list, elements: dict, required: true}
  host: {description: The host's name for the results. The action fills it in., type: str}
extends_documentation_fragment: [ssd.lab.drives]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Seal the drives
  ssd.lab.seal:
    devices: "{{ lab_devices }}"
    erased: "{{ erase_result.devices }}"
    formatted: "{{ format_result.devices }}"
"""

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.ssd.lab.plugins.module_utils.operations import call
from ansible_collections.ssd.lab.plugins.module_utils.operations.seal import run


def main() -> None:
    results = {key: {"type": "list", "elements": "dict", "required": True} for key in ("erased", "formatted")}
    module = AnsibleModule(argument_spec={**call.OPTIONS, **results, "host": {"type": "str"}})
    module.exit_json(**call.answer(run, module.params, dry_run=False))


if __name__ == "__main__":
    main()
