"""Note on erased and formatted drives how they were prepared."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.drive_action import DriveAction


class ActionModule(DriveAction):
    RUNS_IN_CHECK_MODE = False

    def act(self, arguments: Arguments) -> TaskResult:
        entries = self.entries(arguments["devices"])
        return self.tell_changes(self.on_devices("seal", entries, {**arguments, "host": self.host_name}))
