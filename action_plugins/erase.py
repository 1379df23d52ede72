"""Validate devices and settings on the controller, then erase them."""

from __future__ import annotations

from dataclasses import asdict

from ansible_collections.ssd.lab.plugins.action.base import Arguments, Result
from ansible_collections.ssd.lab.plugins.action.drive_base import DEVICES, DriveAction
from ansible_collections.ssd.lab.plugins.plugin_utils.inputs import inventory
from ansible_collections.ssd.lab.plugins.plugin_utils.inputs.erasing import EraseSettings
from ansible_collections.ssd.lab.plugins.plugin_utils.inputs.validation import validate


class ActionModule(DriveAction):
    OPTIONS = {**DEVICES, "settings": {"type": "dict", "default": {}}, "whole": {"type": "bool", "default": False}}

    def act(self, arguments: Arguments) -> Result:
        entries = inventory.entries(arguments["devices"], self.host_name)
        settings = validate(EraseSettings, arguments["settings"], f"host {self.host_name}")
        return self.in_background(
            "erase", entries, {"settings": asdict(settings.erase_request(whole=arguments["whole"]))}
        )
