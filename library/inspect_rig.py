"""The inspect_rig module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: inspect_rig
short_description: Check that a host and its devices are ready for testing
description:
  - Finds fio and a working engine, resolves each device and applies the guard to it, and checks the disk space.
  - Changes nothing.
options:
  devices:
    description: Items as in C(lab_devices).
    type: list
    elements: dict
  fio:
    description: The name or path of fio on the host.
    type: str
    default: fio
  engines:
    description: The engines that must work. V(auto) stands for io_uring, else libaio.
    type: list
    elements: str
    default: [auto]
  trials:
    description: Job files that fio must be able to parse, keyed by where they come from.
    type: dict
    default: {}
  work_dir:
    description: Where tests keep their files on the host until they are collected.
    type: str
    default: ~/.ssdlab
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Check that a host and its devices are ready for testing
  ssd.lab.inspect_rig:
    devices: "{{ lab_devices }}"
"""

RETURN = r"""
platform: {description: "CPU, memory, board and operating system.", type: dict, returned: success}
fio: {description: "Its path and version, and the engines chosen.", type: dict, returned: success}
devices: {description: "By name, each device's C(entry) and what was C(found).", type: dict, returned: success}
"""


from ansible.module_utils.basic import AnsibleModule

from ansible_collections.ssd.lab.plugins.module_utils import rig
from ansible_collections.ssd.lab.plugins.module_utils.devices.model import Entry
from ansible_collections.ssd.lab.plugins.module_utils.lab_error import LabError


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "devices": {"type": "list", "elements": "dict", "default": []},
            "fio": {"type": "str", "default": "fio"},
            "engines": {"type": "list", "elements": "str", "default": ["auto"]},
            "trials": {"type": "dict", "default": {}},
            "work_dir": {"type": "str", "default": "~/.ssdlab"},
        },
        supports_check_mode=True,
    )
    try:
        entries = [Entry(**device) for device in module.params["devices"]]
        facts = rig.inspect(entries, *(module.params[name] for name in ("fio", "engines", "trials", "work_dir")))
    except (LabError, OSError) as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=False, **facts)


if __name__ == "__main__":
    main()
