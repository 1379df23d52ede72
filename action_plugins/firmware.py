"""Check drives against a firmware image, bring it to the host, and update them."""

from __future__ import annotations

import tempfile
from pathlib import Path

from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.drive_action import DriveAction
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import variables


class ActionModule(DriveAction):
    def act(self, arguments: Arguments) -> TaskResult:
        item = variables.parse_firmware(arguments["image"], self.host_name)
        drives = item.drives(self.entries(arguments["devices"]), self.host_name)
        image = {**item.model_dump(include={"model", "revision", "slot"}), "checksum": item.source.checksum}
        result = self.on_devices("firmware", drives, {"image": image})
        if result["changes"] and not self._task.check_mode:
            with (
                tempfile.TemporaryDirectory() as scratch,
                self.staged(item.fetched(Path(scratch)), "firmware.bin") as path,
            ):
                result = self.in_background("firmware", drives, {"image": {**image, "path": path}})
        return self.tell_changes(result)
