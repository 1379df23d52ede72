"""The runner module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: runner
short_description: Start the runner for one test
description:
  - For the M(ssd.lab.workload) action alone; its options may change.
options:
  folder: {description: A new folder for the test on the host., type: str, required: true}
  program: {description: "The runner as a zipapp, in Base64.", type: str, required: true}
  spec: {description: "The test's device and jobs, as JSON.", type: str, required: true}
  inputs: {description: A zip file on the host of what the jobs read., type: str}
  password: {description: That of the share which the runner mounts., type: str}
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Start the runner for one test
  ssd.lab.runner:
    folder: /root/.ssdlab/runs/example
    program: "{{ program }}"
    spec: "{{ spec }}"
"""

RETURN = r"""
pid: {description: The runner's process id., type: int, returned: success}
"""

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.ssd.lab.plugins.module_utils.operations import call
from ansible_collections.ssd.lab.plugins.module_utils.operations.runner import run


def main() -> None:
    # no_log keeps the whole program, and the password, out of the host's system log.
    options = {
        **{name: {"type": "str", "required": True} for name in ("folder", "program", "spec")},
        "inputs": {"type": "str"},
        "password": {"type": "str", "no_log": False},
    }
    module = AnsibleModule(no_log=True, argument_spec=options)
    # With -vvv, a connection prints the reply, in which the options would come back.
    module.exit_json(invocation={}, **call.answer(run, module.params, dry_run=False))


if __name__ == "__main__":
    main()
