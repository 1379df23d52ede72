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

    HOST_TESTS = r"""
options:
  tests:
    description: Ids of tests of this host. By default, all of them.
    type: list
    elements: str
  reconnect_s:
    description: For how many seconds a lost connection is tried again.
    type: float
    default: 600
"""
