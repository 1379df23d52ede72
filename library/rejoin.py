"""The rejoin module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: rejoin
short_description: Take drives back for a run that is resumed or stopped
description:
  - Waits for an erase that went on alone, reserves the drives, and takes down a volume that no test uses.
extends_documentation_fragment: [ssd.lab.run, ssd.lab.drives, ssd.lab.drives.job]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Take drives back for a run that is resumed or stopped
  ssd.lab.rejoin:
    devices: "{{ lab_devices }}"
    run_id: nightly
"""


from ansible.module_utils.basic import AnsibleModule

from ansible_collections.ssd.lab.plugins.module_utils.operations import call
from ansible_collections.ssd.lab.plugins.module_utils.operations.rejoin import run


def main() -> None:
    options = {
        **call.JOB,
        "run_id": {"type": "str", "required": True},
        "is_testing": {"type": "bool", "required": True},
    }
    module = AnsibleModule(argument_spec={**call.OPTIONS, **options}, supports_check_mode=True)
    module.exit_json(**call.answer(run, module.params, dry_run=module.check_mode))


if __name__ == "__main__":
    main()
