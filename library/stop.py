"""Documentation of the stop action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: stop
short_description: Tell a run to stop
description:
  - Waits for the run's playbook, if that is alive. Run it once for all hosts, and M(ssd.lab.collect) after it.
  - Without O(run_id), it takes the one run that is unfinished.
extends_documentation_fragment: [ssd.lab.run]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Tell a run to stop
  ssd.lab.stop:
    run_id: nightly
"""

RETURN = r"""
run_id: {description: The run's id., type: str, returned: success}
results_dir: {description: The full path of the folder that holds it., type: str, returned: success}
run_dir: {description: The run's own folder., type: str, returned: success}
devices: {description: "By host, the run's devices that the inventory still gives.", type: dict, returned: success}
"""
