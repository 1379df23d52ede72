"""The reserve module."""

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
extends_documentation_fragment: [ssd.lab.drives]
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


from ansible.module_utils.basic import AnsibleModule

from ansible_collections.ssd.lab.plugins.module_utils.operations import call
from ansible_collections.ssd.lab.plugins.module_utils.operations.reserve import run


def main() -> None:
    options = {"run_id": {"type": "str", "required": True}}
    module = AnsibleModule(argument_spec={**call.OPTIONS, **options}, supports_check_mode=True)
    module.exit_json(**call.answer(run, module.params, dry_run=module.check_mode))


if __name__ == "__main__":
    main()
