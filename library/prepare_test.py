"""The prepare_test module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: prepare_test
short_description: Erase and format the devices of a planned test
description:
  - Does for one test what the roles C(erase), C(format) and C(rig) do, in one call to the host for each device.
  - What is read back from the devices is kept in the run, for M(ssd.lab.workload) in the same playbook.
options:
  test: {description: The id of a test of this host., type: str, required: true}
extends_documentation_fragment: [ssd.lab.run, ssd.lab.drives.tuning]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Erase and format the devices of a planned test
  ssd.lab.prepare_test:
    run_id: nightly
    test: rig1/01-sn150-stock-4k
"""

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.ssd.lab.plugins.module_utils.operations import call
from ansible_collections.ssd.lab.plugins.module_utils.operations.prepare_test import run


def main() -> None:
    options = {name: {"type": "dict", "required": True} for name in ("settings", "format")}
    module = AnsibleModule(argument_spec={**call.OPTIONS, **call.JOB, **call.TUNING, **options})
    module.exit_json(**call.answer(run, module.params, dry_run=False))


if __name__ == "__main__":
    main()
