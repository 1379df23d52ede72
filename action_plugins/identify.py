"""See whether a host answers, and for a run that is resumed, what its drives are now."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, Result
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.drive_action import DriveAction
from ansible_collections.ssd.lab.plugins.plugin_utils.remote.reconnect import UnreachableError


class ActionModule(DriveAction):
    def act(self, arguments: Arguments) -> Result:
        try:
            if arguments["fio_path"]:
                return self.on_devices("identify", self.entries(arguments["devices"]), arguments)
            self.probe()
        except UnreachableError as error:
            return {"changed": False, "lost": str(error)}
        return {"changed": False}
