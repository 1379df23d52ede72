"""The half of the workload action that runs on a Linux host."""

from __future__ import annotations

DOCUMENTATION = r"""
module: host_runner
short_description: Do the host's part of the workload action
description:
  - Only M(ssd.lab.workload) calls it, and its request may change with any release.
extends_documentation_fragment: [ssd.lab.host]
author: ssdlab maintainers
"""

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.ssd.lab.plugins.module_utils.operations import call
from ansible_collections.ssd.lab.plugins.module_utils.operations.runner import run


def main() -> None:
    # The request can hold a share's password. It must reach neither the host's log nor the reply, which -vvv prints.
    module = AnsibleModule(argument_spec=call.ARGUMENT_SPEC, no_log=True)
    module.exit_json(invocation={}, **call.answer(run, module.params["request"], dry_run=module.check_mode))


if __name__ == "__main__":
    main()
