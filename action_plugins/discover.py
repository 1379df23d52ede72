"""List a host's drives."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.module_utils.schema.codec import decode
from ansible_collections.ssd.lab.plugins.module_utils.schema.inspection import Discovered
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible import drive_list
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.drive_action import DriveAction
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import vendors


class ActionModule(DriveAction):
    def act(self, arguments: Arguments) -> TaskResult:
        profiles = [profile.model_dump() for profile in vendors.every()]
        result = self.tell_changes(self.with_tools("discover", [], {**arguments, "profiles": profiles}))
        drives = decode(list[Discovered], result["drives"])
        self.say(drive_list.describe(self.host_name, drives))
        usable = [drive for drive in drives if not drive.off_limits]
        return {**result, "entries": list(drive_list.entries(usable))}
