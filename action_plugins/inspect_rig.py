"""Validate a host's devices on the controller, then inspect the host."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.drive_action import DriveAction
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import inventory
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import reach


class ActionModule(DriveAction):
    def act(self, arguments: Arguments) -> TaskResult:
        devices, names = arguments["devices"], arguments.pop("names")
        claims = inventory.parse_datasheets(devices, self.host_name) if devices else {}
        options = {**arguments, "times_fio": any(map(reach.claims_speed, claims.values()))}
        entries = [entry for entry in self.entries(devices) if names is None or entry.name in names]
        return self.tell_changes(self.inspect(entries, options))
