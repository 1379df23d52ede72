"""Set a host up for measuring its devices."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, Result
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.drive_action import DriveAction


class ActionModule(DriveAction):
    def act(self, arguments: Arguments) -> Result:
        entries = self.entries(arguments["devices"])
        if all(entry.file for entry in entries):
            return {"changed": False, "changes": [], "conditions": {}}
        return self.on_devices("tune", entries, arguments)
