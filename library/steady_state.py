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
      - With V(saturated), O(min_drive_writes) capacities have been written, and across the last two the fitted line
        rises or falls by less than 3% of the average. Unlike the others, it does not pass on a new drive's plateau.
        Where the values swing, as in a sawtooth, the line is fitted through three or more whole swings.
    type: str
    choices: [snia, band, saturated]
    default: snia
  window:
    description: The number of values in a window, if not the rule's own. Not for V(saturated).
    type: int
  drive_writes:
    description: For V(saturated), the capacities written by the end of each value.
    type: list
    elements: raw
  min_drive_writes:
    description: For V(saturated). A plateau that lasts this long cannot be told from the floor.
    type: float
    default: 4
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
drive_writes: {description: The capacities written by the window's end., type: float, returned: for saturated}
swings:
  description:
    - Their C(low), C(mean) and C(high), their C(period) as a number of values, and whether that C(is_regular).
  type: dict
  returned: for saturated, if the values swing
"""

from dataclasses import asdict
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.ssd.lab.plugins.module_utils import steady_state
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.schema.events import SteadyStateResult


def judge(options: dict[str, Any]) -> SteadyStateResult:
    if options["rule"] != steady_state.SATURATED:
        return steady_state.first_steady(options["values"], options["rule"], options["window"])
    if options["window"] is not None:
        raise LabError("the rule saturated takes no `window`: its window is the last capacities written")
    if options["drive_writes"] is None:
        raise LabError("the rule saturated needs `drive_writes`, the capacities written by the end of each value")
    return steady_state.first_saturated(options["values"], options["drive_writes"], options["min_drive_writes"])


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "values": {"type": "list", "elements": "raw", "required": True},
            "rule": {"type": "str", "choices": [*steady_state.RULES, steady_state.SATURATED], "default": "snia"},
            "window": {"type": "int"},
            "drive_writes": {"type": "list", "elements": "raw"},
            "min_drive_writes": {"type": "float", "default": steady_state.MIN_DRIVE_WRITES},
        },
        supports_check_mode=True,
    )
    try:
        verdict = judge(module.params)
    except LabError as error:
        module.fail_json(msg=str(error))
    returned = asdict(verdict)
    if swings := returned.pop("swings"):
        shape = {name: swings[name] for name in ("low", "mean", "high", "is_regular")}
        returned["swings"] = {**shape, "period": swings["period_s"]}
    module.exit_json(changed=False, **returned)


if __name__ == "__main__":
    main()
