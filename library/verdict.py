"""Documentation of the verdict action, which runs on the controller."""

from __future__ import annotations

DOCUMENTATION = r"""
module: verdict
short_description: Fail unless all tests of a run succeeded
description:
  - Also says how to fetch results that are still on a host, or to publish those that InfluxDB lacks.
extends_documentation_fragment: [ssd.lab.run]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Fail unless all tests of a run succeeded
  ssd.lab.verdict:
    run_id: nightly
"""
