"""Documentation of the check_volume action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: check_volume
short_description: Check a host or a client for a campaign's volumes
description:
  - Reads C(lab_share). No device is touched.
options:
  volumes: {description: Items as a test's C(volume)., type: list, elements: dict, default: []}
  shared: {description: Whether the host serves them., type: bool, default: false}
  engines: {description: The engines that a client's fio needs., type: list, elements: str, default: [auto]}
  install: {description: Whether to install missing tools., type: bool, default: false}
extends_documentation_fragment: [ssd.lab.run.client]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Check a host or a client for a campaign's volumes
  ssd.lab.check_volume:
    volumes: [{layout: stripe}]
"""

RETURN = r"""
rig: {description: What M(ssd.lab.inspect_rig) found., type: dict, returned: for a client}
lost: {description: Why the client cannot be reached., type: str, returned: if it cannot}
"""
