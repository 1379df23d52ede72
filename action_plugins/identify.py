"""See whether a host answers, and for a run that is resumed, what its drives are now."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.drive_action import DriveAction
from ansible_collections.ssd.lab.plugins.plugin_utils.execution.transport import UnreachableError


class ActionModule(DriveAction):
    def act(self, arguments: Arguments) -> TaskResult:
        try:
            if arguments["fio_path"]:
                return self.on_devices("identify", self.entries(arguments["devices"]), arguments)
            self.probe()
        except UnreachableError as error:
            return {"changed": False, "lost": str(error)}
        return {"changed": False}
