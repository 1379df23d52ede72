"""The erase module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: erase
short_description: Erase devices
description:
  - Discards the whole of a block device, or empties a file. Discard is not a purge.
  - If the guard refuses one device, none is erased.
options:
  devices:
    description: Items as in C(lab_devices).
    type: list
    elements: dict
    required: true
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Erase devices
  ssd.lab.erase:
    devices: "{{ lab_devices }}"
"""

RETURN = r"""
devices:
  description: For each, its C(name), C(path), C(method), C(purge) and C(time).
  type: list
  returned: success
"""

from dataclasses import asdict

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.ssd.lab.plugins.module_utils.devices import erase
from ansible_collections.ssd.lab.plugins.module_utils.devices.model import Entry
from ansible_collections.ssd.lab.plugins.module_utils.lab_error import LabError


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "devices": {"type": "list", "elements": "dict", "required": True},
        },
        supports_check_mode=True,
    )
    try:
        entries = [Entry(**device) for device in module.params["devices"]]
        erased = erase.erase_all(entries, dry_run=module.check_mode)
    except (LabError, OSError) as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=True, devices=[asdict(erasure) for erasure in erased])


if __name__ == "__main__":
    main()
