"""Choose the drives to prepare for Windows, and their format."""

from __future__ import annotations

from dataclasses import asdict

from ansible_collections.ssd.lab.plugins.action.base import Arguments, Result
from ansible_collections.ssd.lab.plugins.action.drive_base import DEVICES, DriveAction
from ansible_collections.ssd.lab.plugins.plugin_utils.campaigns.load import load
from ansible_collections.ssd.lab.plugins.plugin_utils.planning import moving


class ActionModule(DriveAction):
    OPTIONS = {
        **DEVICES,
        "names": {"type": "list", "elements": "str", "default": []},
        "campaign": {"type": "str", "required": True},
        "format": {"type": "str", "default": ""},
    }

    def act(self, arguments: Arguments) -> Result:
        loaded = load(arguments["campaign"])
        wanted = moving.format_of(loaded, arguments["format"])
        entries = [] if self.is_windows else self.entries(arguments["devices"])
        drives = moving.drives(entries, arguments["names"], self.host_name)
        if drives:
            names = ", ".join(entry.name for entry in drives)
            self.say(f"{self.host_name}: to be erased, losing all data, and put in the format {wanted.name}: {names}")
        return {
            "changed": False,
            "devices": list(map(asdict, drives)),
            "format": wanted.model_dump(),
            "erase": moving.erase_settings(loaded),
        }
