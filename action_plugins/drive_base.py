"""What the actions on devices share: who is calling, and waiting for work that outlasts a connection."""

from __future__ import annotations

import os
import uuid
from dataclasses import asdict

from ansible_collections.ssd.lab.plugins.action.base import Arguments, LabAction, Result
from ansible_collections.ssd.lab.plugins.module_utils.devices.model import Entry
from ansible_collections.ssd.lab.plugins.module_utils.lab_error import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.hosts import playbook_process
from ansible_collections.ssd.lab.plugins.plugin_utils.hosts.patience import patiently
from ansible_collections.ssd.lab.plugins.plugin_utils.inputs import inventory, units

DEVICES: Arguments = {"devices": {"type": "raw", "required": True}}


class DriveAction(LabAction):
    RUNS_IN_CHECK_MODE = True

    def entries(self, devices: object) -> list[Entry]:
        return inventory.entries(devices, self.host_name) if devices else []

    def on_devices(self, name: str, entries: list[Entry], arguments: Arguments) -> Result:
        """Run a module. A drive's reservation does not count if its playbook ran here and has ended."""
        listed = self.entries(self.variable("lab_devices"))
        ended: list[str] = []
        caller = {
            "given": [asdict(entry) for entry in (*entries, *listed)],
            "process": playbook_process.token(os.getppid()),
            "ended": ended,
        }
        while True:
            try:
                return self.module(name, {**arguments, "devices": list(map(asdict, entries)), "caller": caller})
            except LabError as error:
                holder = error.details.get("holder")
                if not holder or holder in ended or not playbook_process.has_ended(holder):
                    raise
                ended.append(holder)

    def in_background(self, name: str, entries: list[Entry], arguments: Arguments) -> Result:
        """As `on_devices`, for a module that may return before its work on a drive is done."""
        if self._task.check_mode or all(entry.file for entry in entries):
            return self.on_devices(name, entries, arguments)
        arguments = {**arguments, "job": uuid.uuid4().hex}
        try:
            patience_s = units.seconds(self.variable("lab_reconnect_s", 600))
        except ValueError as error:
            raise LabError(f"host {self.host_name}: lab_reconnect_s: {error}") from None
        said = None
        while (result := patiently(lambda: self.on_devices(name, entries, arguments), patience_s)).get("running"):
            if result["progress"] not in (None, said):
                said = result["progress"]
                self.say(f"{self.host_name}: {said}")
        return result

    def tell_changes(self, result: Result) -> Result:
        for change in result["changes"]:
            self.say(f"{self.host_name}: {'would change: ' * bool(self._task.check_mode)}{change}")
        return result
