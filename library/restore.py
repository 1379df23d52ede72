"""The restore module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: restore
short_description: Put drives and host settings back
description:
  - Gives each drive the layout that was saved before its first change, restores the host's settings, and releases it.
options:
  layouts:
    description: Whether to restore layouts. If not, they stay saved.
    type: bool
    default: true
  take_over:
    description: Whether to release drives that another run has reserved. A drive under test is never released.
    type: bool
    default: false
extends_documentation_fragment: [ssd.lab.drives, ssd.lab.drives.job]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Put drives and host settings back
  ssd.lab.restore:
    devices: "{{ lab_devices }}"
"""

RETURN = r"""
changes: {description: What was or would be changed., type: list, returned: success}
driver_on_trial: {description: "Whether a campaign's driver has yet to be taken out.", type: bool, returned: success}
"""


from ansible.module_utils.basic import AnsibleModule

from ansible_collections.ssd.lab.plugins.module_utils.operations import call
from ansible_collections.ssd.lab.plugins.module_utils.operations.restore import run


def main() -> None:
    options = {
        **call.JOB,
        "layouts": {"type": "bool", "default": True},
        "take_over": {"type": "bool", "default": False},
    }
    module = AnsibleModule(argument_spec={**call.OPTIONS, **options}, supports_check_mode=True)
    module.exit_json(**call.answer(run, module.params, dry_run=module.check_mode))


if __name__ == "__main__":
    main()
