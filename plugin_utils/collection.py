"""The collection's own files and version."""

from __future__ import annotations

from pathlib import Path

VERSION = "0.1.0"

# Not resolved: in a checkout the path leads through links, and only the linked tree has this layout.
ROOT = Path(__file__).parents[2]
CAMPAIGNS = ROOT / "campaigns"
DASHBOARDS = ROOT / "dashboards"
TRACES = ROOT / "traces"
VENDORS = ROOT / "vendors"
HOST_CODE = ROOT / "plugins/module_utils"
JOB_TEMPLATE = ROOT / "roles/workload/templates/job.fio.j2"
