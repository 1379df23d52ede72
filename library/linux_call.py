"""The half of each action that runs on a Linux host."""

from __future__ import annotations

DOCUMENTATION = r"""
module: linux_call
short_description: Do an action's work on a Linux host
description:
  - Only ssdlab's actions call it, and its request may change with any release.
options:
  operation:
    description: The name of the work.
    type: str
    required: true
  request:
    description: The devices, the calling playbook and the operation's own options, as JSON.
    type: str
    required: true
author: ssdlab maintainers
"""

import json

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.ssd.lab.plugins.module_utils.operations import call, registry

_ARGUMENT_SPEC = {
    "operation": {"type": "str", "required": True},
    # It can hold a share's password, which must reach neither the host's log nor the reply that -vvv prints.
    # Of a mapping, Ansible would strike each value out of the reply. Of one text, it looks only for the whole.
    "request": {"type": "str", "required": True, "no_log": True},
}


def main() -> None:
    module = AnsibleModule(argument_spec=_ARGUMENT_SPEC, supports_check_mode=True)
    operation, request = registry.find(module.params["operation"]), json.loads(module.params["request"])
    module.exit_json(**call.answer(operation, request, dry_run=module.check_mode))


if __name__ == "__main__":
    main()
