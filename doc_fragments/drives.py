"""Documentation of the options that the actions on devices share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  devices:
    description: Items as in C(lab_devices).
    type: raw
    required: true
"""

    OR_TESTS = r"""
options:
  devices:
    description: Items as in C(lab_devices).
    type: raw
  tests:
    description:
      - In place of O(devices), ids of tests of the run in O(run_dir). Their devices are prepared as the plan says.
      - A test whose device fails is recorded as failed. The task fails only if no other test is left.
    type: list
    elements: str
"""

    ERASING = r"""
options:
  settings:
    description: The keys C(erase), C(require_purge), C(erase_timeout) and C(erase_stall), as in a campaign.
    type: dict
    default: {}
"""

    TUNING = r"""
options:
  governor:
    description: The CPU governor. V(auto) is V(performance) where the host offers it, and V(keep) leaves it.
    type: str
    default: auto
  scheduler:
    description: The devices' I/O scheduler. V(auto) is V(none), and V(keep) leaves it.
    type: str
    default: auto
  power_plan:
    description: On Windows, in place of both, a plan's GUID. V(auto) is High performance, and V(keep) leaves it.
    type: str
    default: auto
"""
