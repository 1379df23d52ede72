"""Take a host's drives back for a run that is resumed or stopped."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.drive_action import DriveAction


class ActionModule(DriveAction):
    RUNS_IN_CHECK_MODE = False

    def act(self, arguments: Arguments) -> TaskResult:
        manifest = self.run_folder(arguments).part_for(self.host_name)
        is_testing = any(test.left_on for test in manifest.tests)
        options = {"run_id": manifest.run_id, "is_testing": is_testing}
        try:
            return self.tell_changes(self.in_background("rejoin", self.entries(arguments["devices"]), options))
        except LabError as error:
            # What is on the host can still be collected, and the guard keeps each test off a drive that is taken.
            self.warn(str(error))
            return {"changed": False}
