"""Validate a host's devices on the controller, then inspect the host."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.drive_action import DriveAction


class ActionModule(DriveAction):
    def act(self, arguments: Arguments) -> TaskResult:
        return self.tell_changes(self.inspect(self.entries(arguments["devices"]), arguments))
