"""Validate devices and settings on the controller, then erase them."""

from __future__ import annotations

from dataclasses import asdict

from ansible_collections.ssd.lab.plugins.action.base import Arguments, Result
from ansible_collections.ssd.lab.plugins.action.drive_base import DEVICES, DriveAction
from ansible_collections.ssd.lab.plugins.module_utils.lab_error import LabError
from ansible_collections.ssd.lab.plugins.module_utils.preparation.erase import NONE
from ansible_collections.ssd.lab.plugins.plugin_utils.inputs import inventory
from ansible_collections.ssd.lab.plugins.plugin_utils.inputs.erasing import EraseSettings
from ansible_collections.ssd.lab.plugins.plugin_utils.inputs.validation import validate


class ActionModule(DriveAction):
    OPTIONS = {
        **DEVICES,
        "settings": {"type": "dict", "default": {}},
        "whole": {"type": "bool", "default": False},
        "keep": {"type": "dict"},
    }

    def act(self, arguments: Arguments) -> Result:
        entries = inventory.entries(arguments["devices"], self.host_name)
        settings = validate(EraseSettings, arguments["settings"], f"host {self.host_name}")
        if settings.erase == NONE and not arguments["keep"]:
            raise LabError(f"host {self.host_name}: the erase method none is for a campaign's test")
        request = asdict(settings.erase_request(whole=arguments["whole"]))
        keep = arguments["keep"] if settings.erase == NONE else None
        return self.in_background("erase", entries, {"settings": {**request, "keep": keep}})
