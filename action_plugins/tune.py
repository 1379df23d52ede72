"""Set a host up for measuring its devices."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.drive_action import DriveAction
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.batches import PlannedDevice


class ActionModule(DriveAction):
    def act(self, arguments: Arguments) -> TaskResult:
        if arguments["tests"] is not None:
            tuned = self.for_planned_devices(self._tune_as_planned)
            changes = [change for result in tuned for change in result["changes"]]
            conditions = {name: found for result in tuned for name, found in result["conditions"].items()}
            return {"changed": bool(changes), "changes": changes, "conditions": conditions}
        entries = self.entries(arguments["devices"])
        if all(entry.file for entry in entries):
            return {"changed": False, "changes": [], "conditions": {}}
        return self.on_devices("tune", entries, arguments)

    def _tune_as_planned(self, device: PlannedDevice) -> list[TaskResult]:
        return [] if device.entry.file else [self.on_devices("tune", [device.entry], self.arguments)]
