"""Validate devices and a format on the controller, then format them."""

from __future__ import annotations

from dataclasses import asdict

from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, Result
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.drive_action import DriveAction
from ansible_collections.ssd.lab.plugins.plugin_utils.config import inventory
from ansible_collections.ssd.lab.plugins.plugin_utils.config.formats import FormatItem
from ansible_collections.ssd.lab.plugins.plugin_utils.methods.erasing import EraseSettings
from ansible_collections.ssd.lab.plugins.plugin_utils.validation.models import validate


class ActionModule(DriveAction):
    def act(self, arguments: Arguments) -> Result:
        source = f"host {self.host_name}"
        entries = inventory.entries(arguments["devices"], self.host_name)
        wanted = validate(FormatItem, arguments["format"], source, "format").wanted()
        request = validate(EraseSettings, arguments["settings"], source).erase_request(whole=True)
        return self.in_background(
            "format", entries, {**arguments, "format": asdict(wanted), "settings": asdict(request)}
        )
