"""The tune module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: tune
short_description: Set a host up for measuring
description:
  - Sets the CPU governor and the devices' I/O scheduler, saving what they were, and reads the conditions of a test.
extends_documentation_fragment: [ssd.lab.drives, ssd.lab.drives.tuning]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Set a host up for measuring
  ssd.lab.tune:
    devices: "{{ lab_devices }}"
"""

RETURN = r"""
conditions: {description: "By device, its scheduler, driver, link and power.", type: dict, returned: success}
changes: {description: What was or would be changed., type: list, returned: success}
"""


from ansible.module_utils.basic import AnsibleModule

from ansible_collections.ssd.lab.plugins.module_utils.operations import call
from ansible_collections.ssd.lab.plugins.module_utils.operations.tune import run


def main() -> None:
    options = call.TUNING
    module = AnsibleModule(argument_spec={**call.OPTIONS, **options}, supports_check_mode=True)
    module.exit_json(**call.answer(run, module.params, dry_run=module.check_mode))


if __name__ == "__main__":
    main()
