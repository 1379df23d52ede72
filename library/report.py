"""Documentation of the report action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: report
short_description: Write a run's report
description:
  - Judges the run's gates, writes report.html, junit.xml and summary.md, and prints the summary.
extends_documentation_fragment: [ssd.lab.run]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Write a run's report
  ssd.lab.report:
    run_id: nightly
"""

RETURN = r"""
path: {description: The path of report.html., type: str, returned: success}
artifacts: {description: The verdict and the report's place for C(set_stats)., type: dict, returned: success}
"""
