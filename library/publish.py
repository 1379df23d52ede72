"""Documentation of the publish action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: publish
short_description: Send finished tests to InfluxDB
description:
  - The database is the one in C(lab_influxdb). Tests that are known to be there are not sent again.
options:
  tests:
    description: Ids of tests. By default, all of them.
    type: list
    elements: str
  required:
    description: Whether to fail if the database is not set or not available, instead of going on.
    type: bool
    default: true
extends_documentation_fragment: [ssd.lab.run]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Send finished tests to InfluxDB
  ssd.lab.publish:
    run_id: nightly
"""
