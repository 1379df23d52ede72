"""Documentation of the options that the actions on a run share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  run_id:
    description: The run's id.
    type: str
  results_dir:
    description: The folder that holds the run's folder.
    type: str
    default: results
"""

    UNDER_WAY = r"""
options:
  run_dir:
    description:
      - The folder of the run that this is part of, as the role C(ssd.lab.plan) gives it in C(plan_result).
      - The devices are then compared with those that were planned, and their commands are recorded in the run.
    type: str
"""

    HOST_TESTS = r"""
options:
  tests:
    description: Ids of tests of this host. By default, all of them.
    type: list
    elements: str
  reconnect_s:
    description: For how long a lost connection is tried again. By default, C(lab_reconnect_s) or 600 seconds.
    type: raw
"""

    CLIENT = r"""
options:
  client:
    description: The client of this host to act on. The task must be delegated to it.
    type: str
"""

    PREPARED = r"""
options:
  prepared:
    description:
      - Items with the devices that M(ssd.lab.erase) returned as C(erased), those of M(ssd.lab.format) as
        C(formatted), and the C(conditions) of M(ssd.lab.tune). They are recorded with the next test on each device.
    type: list
    elements: dict
    default: []
"""
