"""The identify module."""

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


from ansible.module_utils.basic import AnsibleModule

from ansible_collections.ssd.lab.plugins.module_utils.operations import call
from ansible_collections.ssd.lab.plugins.module_utils.operations.identify import run


def main() -> None:
    options = {"fio_path": {"type": "str", "required": True}}
    module = AnsibleModule(argument_spec={**call.OPTIONS, **options}, supports_check_mode=True)
    module.exit_json(**call.answer(run, module.params, dry_run=module.check_mode))


if __name__ == "__main__":
    main()
