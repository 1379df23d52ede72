"""The half of the tune action that runs on a Linux host."""

from __future__ import annotations

DOCUMENTATION = r"""
module: host_tune
short_description: Do the host's part of the tune action
description:
  - Only M(ssd.lab.tune) calls it, and its request may change with any release.
extends_documentation_fragment: [ssd.lab.host]
author: ssdlab maintainers
"""

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.ssd.lab.plugins.module_utils.operations import call
from ansible_collections.ssd.lab.plugins.module_utils.operations.tune import run


def main() -> None:
    module = AnsibleModule(argument_spec=call.ARGUMENT_SPEC, supports_check_mode=True)
    module.exit_json(**call.answer(run, module.params["request"], dry_run=module.check_mode))


if __name__ == "__main__":
    main()
