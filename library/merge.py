"""Documentation of the merge action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: merge
short_description: Make one run of its job slices
description:
  - Takes the slices of O(run_id) from O(results_dir) and from C(lab_influxdb). Run it once for all hosts.
  - A host of the play that has C(lab_devices), and that no slice has, is missing from the run.
extends_documentation_fragment: [ssd.lab.run]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Make one run of its job slices
  ssd.lab.merge:
    run_id: nightly
"""

RETURN = r"""
run_id: {description: The run's id., type: str, returned: success}
results_dir: {description: The full path of the folder that holds it., type: str, returned: success}
run_dir: {description: The run's own folder., type: str, returned: success}
is_whole: {description: Whether it lacks no slice and no host., type: bool, returned: success}
"""
