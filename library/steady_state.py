"""The steady_state module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: steady_state
short_description: Judge whether a series of measurements has settled
description:
  - Slides a window over the values, and reports the first that passes the rule, else the last.
  - Too few values, or all zeros, are not steady.
options:
  values:
    description: The measurements in order, in any unit.
    type: list
    elements: raw
    required: true
  rule:
    description:
      - With V(snia), the range of five values is at most 20% of their average, and their fitted line rises or falls
        by at most 10% of it.
      - With V(band), the fitted line of four values stays within 90% and 110% of their average.
    type: str
    choices: [snia, band]
    default: snia
  window:
    description: The number of values in a window, if not the rule's own.
    type: int
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Judge six rounds
  ssd.lab.steady_state:
    values: [257000, 42000, 41500, 41800, 41200, 41600]
  register: verdict
"""

RETURN = r"""
steady: {description: Whether a window passed., type: bool, returned: always}
rule: {description: The rule applied., type: str, returned: always}
window_start: {description: "The window's first value, counted from 1.", type: int, returned: with enough values}
window_end: {description: The window's last value., type: int, returned: with enough values}
average: {description: The window's average., type: float, returned: with enough values}
range_excursion:
  description: The highest value less the lowest, as a share of the average.
  type: float
  returned: with a positive average
slope_excursion:
  description: The fitted line's rise or fall across the window, as a share of the average.
  type: float
  returned: with a positive average
"""

from dataclasses import asdict

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.ssd.lab.plugins.module_utils import steady_state
from ansible_collections.ssd.lab.plugins.module_utils.lab_error import LabError


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "values": {"type": "list", "elements": "raw", "required": True},
            "rule": {"type": "str", "choices": list(steady_state.RULES), "default": "snia"},
            "window": {"type": "int"},
        },
        supports_check_mode=True,
    )
    try:
        verdict = steady_state.first_steady(module.params["values"], module.params["rule"], module.params["window"])
    except LabError as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=False, **asdict(verdict))


if __name__ == "__main__":
    main()
