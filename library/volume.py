"""The volume module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: volume
short_description: Build a test's volume, or take it down
description:
  - The members pass the guard. A test with clients also gets its share, from C(lab_share).
  - Only what was noted while building is taken down.
options:
  test: {description: The test's id., type: str, required: true}
  state: {description: Whether it is to be there., type: str, choices: [present, absent], default: present}
extends_documentation_fragment: [ssd.lab.run, ssd.lab.run.prepared]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Build a test's volume, or take it down
  ssd.lab.volume:
    run_id: nightly
    test: rig1/01-stripe-stock-4k
"""


from ansible.module_utils.basic import AnsibleModule

from ansible_collections.ssd.lab.plugins.module_utils.operations import call
from ansible_collections.ssd.lab.plugins.module_utils.operations.volume import run


def main() -> None:
    options = {**call.JOB, "order": {"type": "dict"}, "password": {"type": "str", "no_log": False}}
    module = AnsibleModule(argument_spec={**call.OPTIONS, **options}, supports_check_mode=True, no_log=True)
    # With -vvv, a connection prints the reply, in which the password would come back.
    module.exit_json(invocation={}, **call.answer(run, module.params, dry_run=module.check_mode))


if __name__ == "__main__":
    main()
