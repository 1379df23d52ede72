"""The format module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: format
short_description: Put devices in a format
description:
  - Gives a file its size, and works out the range of each device that a workload may use.
  - If the guard refuses one device, none is changed.
options:
  devices:
    description: Items as in C(lab_devices).
    type: list
    elements: dict
    required: true
  format:
    description: An item as in a campaign's C(formats).
    type: dict
    required: true
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Put devices in a format
  ssd.lab.format:
    devices: "{{ lab_devices }}"
    format: {name: high-performance, capacity: 80%}
"""

RETURN = r"""
devices: {description: "For each, its C(name), C(path) and C(layout).", type: list, returned: success}
"""

from dataclasses import asdict

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.ssd.lab.plugins.module_utils.devices.format import format_all
from ansible_collections.ssd.lab.plugins.module_utils.devices.layout import Format
from ansible_collections.ssd.lab.plugins.module_utils.devices.model import Entry
from ansible_collections.ssd.lab.plugins.module_utils.lab_error import LabError


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "devices": {"type": "list", "elements": "dict", "required": True},
            "format": {"type": "dict", "required": True},
        },
        supports_check_mode=True,
    )
    try:
        entries = [Entry(**device) for device in module.params["devices"]]
        formatted = format_all(entries, Format(**module.params["format"]), dry_run=module.check_mode)
    except (LabError, OSError) as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=any(item.changed for item in formatted), devices=[asdict(item) for item in formatted])


if __name__ == "__main__":
    main()
