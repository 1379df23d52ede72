"""Keep other runs off a host's drives."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.drive_action import DriveAction


class ActionModule(DriveAction):
    def act(self, arguments: Arguments) -> TaskResult:
        drives = [entry for entry in self.entries(arguments["devices"]) if not entry.file]
        return self.on_devices("reserve", drives, arguments) if drives else {"changed": False}
