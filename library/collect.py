"""Documentation of the collect action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: collect
short_description: Move tests' results from a host to the results folder
description:
  - Waits for a test that is still running. The host's copy is removed only after the tables hold the test.
extends_documentation_fragment: [ssd.lab.run, ssd.lab.run.host_tests, ssd.lab.run.client]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Move tests' results from a host to the results folder
  ssd.lab.collect:
    run_id: nightly
"""
