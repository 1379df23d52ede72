"""Format the devices of planned tests, or given devices once they and the format have been validated."""

from __future__ import annotations

from dataclasses import asdict

from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.drive_action import DriveAction
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import inventory
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign.model import FormatItem
from ansible_collections.ssd.lab.plugins.plugin_utils.methods.settings import EraseSettings
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.batches import PlannedDevice
from ansible_collections.ssd.lab.plugins.plugin_utils.validation.models import validate


class ActionModule(DriveAction):
    def act(self, arguments: Arguments) -> TaskResult:
        if arguments["tests"] is not None:
            formatted = self.for_planned_devices(self._format_as_planned)
            return {"changed": any(device["changed"] for device in formatted), "devices": formatted}
        source = f"host {self.host_name}"
        entries = inventory.entries(arguments["devices"], self.host_name)
        wanted = validate(FormatItem, arguments["format"], source, "format").wanted()
        request = validate(EraseSettings, arguments["settings"], source).erase_request(whole=True)
        return self.in_background(
            "format", entries, {**arguments, "format": asdict(wanted), "settings": asdict(request)}
        )

    def _format_as_planned(self, device: PlannedDevice) -> list[TaskResult]:
        """Format a drive that has just been erased. A file's erase has made it anew, and it has nothing to set."""
        if device.entry.read_only or device.entry.file:
            return []
        options = {"format": asdict(device.format), "erased": True}
        return list(self.in_background("format", [device.entry], options)["devices"])
