"""Validate devices on the controller, then erase them."""

from __future__ import annotations

from dataclasses import asdict

from ansible_collections.ssd.lab.plugins.action.base import Arguments, LabAction, Result
from ansible_collections.ssd.lab.plugins.plugin_utils.inputs import inventory


class ActionModule(LabAction):
    OPTIONS = {"devices": {"type": "raw", "required": True}}
    RUNS_IN_CHECK_MODE = True

    def act(self, arguments: Arguments) -> Result:
        entries = inventory.entries(arguments["devices"], self.host_name)
        return self.module("erase", {"devices": [asdict(entry) for entry in entries]})
