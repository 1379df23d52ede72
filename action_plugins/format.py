"""Validate devices and a format on the controller, then format them."""

from __future__ import annotations

from dataclasses import asdict

from ansible_collections.ssd.lab.plugins.action.base import Arguments, LabAction, Result
from ansible_collections.ssd.lab.plugins.plugin_utils.campaigns.formats import FormatItem
from ansible_collections.ssd.lab.plugins.plugin_utils.inputs import inventory
from ansible_collections.ssd.lab.plugins.plugin_utils.inputs.validation import validate


class ActionModule(LabAction):
    OPTIONS = {"devices": {"type": "raw", "required": True}, "format": {"type": "dict", "required": True}}
    RUNS_IN_CHECK_MODE = True

    def act(self, arguments: Arguments) -> Result:
        entries = inventory.entries(arguments["devices"], self.host_name)
        wanted = validate(FormatItem, arguments["format"], f"host {self.host_name}", "format").wanted()
        return self.module("format", {"devices": [asdict(entry) for entry in entries], "format": asdict(wanted)})
