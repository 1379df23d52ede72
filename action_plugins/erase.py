"""Erase the devices of planned tests, or given devices once they and the settings have been validated."""

from __future__ import annotations

from dataclasses import asdict

from ansible_collections.ssd.lab.plugins.module_utils.schema.erasure import NONE
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.drive_action import DriveAction
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import inventory
from ansible_collections.ssd.lab.plugins.plugin_utils.methods.settings import EraseSettings
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.batches import PlannedDevice
from ansible_collections.ssd.lab.plugins.plugin_utils.validation.models import validate


class ActionModule(DriveAction):
    def act(self, arguments: Arguments) -> TaskResult:
        if arguments["tests"] is not None:
            erased = self.for_planned_devices(self._erase_as_planned)
            return {"changed": bool(erased), "devices": erased}
        entries = inventory.entries(arguments["devices"], self.host_name)
        settings = validate(EraseSettings, arguments["settings"], f"host {self.host_name}")
        if settings.erase == NONE and not arguments["keep"]:
            raise LabError(f"host {self.host_name}: the erase method none is for a campaign's test")
        request = asdict(settings.erase_request(whole=arguments["whole"]))
        keep = arguments["keep"] if settings.erase == NONE else None
        return self.in_background("erase", entries, {"settings": {**request, "keep": keep}})

    def _erase_as_planned(self, device: PlannedDevice) -> list[TaskResult]:
        if device.entry.read_only:
            return []
        return list(self.in_background("erase", [device.entry], {"settings": asdict(device.erase)})["devices"])
