"""Documentation of the inspect_rig action. Its options are checked against this."""

from __future__ import annotations

DOCUMENTATION = r"""
module: inspect_rig
short_description: Check that a host and its devices are ready for testing
description:
  - Finds fio and a working engine, resolves each device and applies the guard to it, and checks the disk space.
  - Changes nothing, except to install missing tools if asked to.
options:
  fio:
    description: The name or path of fio on the host, or a dictionary whose C(file) is a fio on the controller.
    type: raw
    default: fio
  names:
    description: The names of those devices that are inspected. By default, all are.
    type: list
    elements: str
  engines:
    description: The engines that must work. V(auto) stands for io_uring, else libaio.
    type: list
    elements: str
    default: [auto]
  jobs_to_check:
    description: Job files that fio must be able to parse, keyed by where they come from.
    type: dict
    default: {}
  work_dir:
    description: Where tests keep their files on the host until they are collected.
    type: str
    default: ~/.ssdlab
  install:
    description: Whether to install fio, nvme-cli, hdparm and sg3_utils where they are needed and missing.
    type: bool
    default: false
extends_documentation_fragment: [ssd.lab.drives, ssd.lab.drives.tuning, ssd.lab.run.under_way]
author: ssdlab maintainers
"""

EXAMPLES = r"""
- name: Check that a host and its devices are ready for testing
  ssd.lab.inspect_rig:
    devices: "{{ lab_devices }}"
"""

RETURN = r"""
platform: {description: "CPU, memory, board and operating system.", type: dict, returned: success}
fio: {description: "Its path and version, and the engines chosen.", type: dict, returned: success}
devices: {description: "By name, each C(entry), what was C(found), and its C(survey).", type: dict, returned: success}
changes: {description: What was or would be changed., type: list, returned: success}
"""
