"""The discover module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: discover
short_description: List a host's drives
description:
  - Prints each drive, what can be done with it or why it is off limits, and inventory entries for those that are free.
  - Changes nothing, except to install missing tools if asked to.
options:
  install:
    description: Whether to install nvme-cli, hdparm and sg3_utils where they are needed and missing.
    type: bool
    default: false
  profiles:
    description: The vendor profiles. The action fills it in.
    type: list
    elements: dict
extends_documentation_fragment: [ssd.lab.drives]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: List a host's drives
  ssd.lab.discover:
    install: true
"""

RETURN = r"""
drives: {description: "For each, its C(device), C(survey), C(link) and C(off_limits).", type: list, returned: success}
entries: {description: "Items for C(lab_devices), without C(destroy_data).", type: list, returned: success}
"""


from ansible.module_utils.basic import AnsibleModule

from ansible_collections.ssd.lab.plugins.module_utils.operations import call
from ansible_collections.ssd.lab.plugins.module_utils.operations.discover import run


def main() -> None:
    options = {"install": {"type": "bool", "default": False}, "profiles": {"type": "list", "elements": "dict"}}
    module = AnsibleModule(argument_spec={**call.OPTIONS, **options}, supports_check_mode=True)
    module.exit_json(**call.answer(run, module.params, dry_run=module.check_mode))


if __name__ == "__main__":
    main()
