"""Choose the drives to prepare for Windows, and their format."""

from __future__ import annotations

from dataclasses import asdict

from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.drive_action import DriveAction
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import batches
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.loading import load


class ActionModule(DriveAction):
    def act(self, arguments: Arguments) -> TaskResult:
        loaded = load(arguments["campaign"])
        wanted = batches.choose_format(loaded, arguments["format"])
        entries = [] if self.is_windows else self.entries(arguments["devices"])
        drives = batches.choose_drives(entries, arguments["names"], self.host_name)
        if drives:
            names = ", ".join(entry.name for entry in drives)
            self.say(f"{self.host_name}: to be erased, losing all data, and put in the format {wanted.name}: {names}")
        return {
            "changed": False,
            "devices": list(map(asdict, drives)),
            "format": wanted.model_dump(),
            "erase": batches.erase_settings(loaded),
        }
