"""What the actions on devices share: who is calling, and waiting for work that outlasts a connection."""

from __future__ import annotations

import uuid
from dataclasses import asdict

from ansible_collections.ssd.lab.plugins.action.base import Arguments, LabAction, Result
from ansible_collections.ssd.lab.plugins.module_utils.devices.model import Entry
from ansible_collections.ssd.lab.plugins.module_utils.lab_error import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.hosts import playbook_process
from ansible_collections.ssd.lab.plugins.plugin_utils.inputs import inventory

DEVICES: Arguments = {"devices": {"type": "raw", "required": True}}


class DriveAction(LabAction):
    RUNS_IN_CHECK_MODE = True

    def entries(self, devices: object) -> list[Entry]:
        return inventory.entries(devices, self.host_name) if devices else []

    def on_devices(self, name: str, entries: list[Entry], arguments: Arguments) -> Result:
        """Run a module. A drive's reservation does not count if its playbook has ended."""
        listed = self.entries(self.variable("lab_devices"))
        ended: list[str] = []
        caller = {
            "given": [asdict(entry) for entry in (*entries, *listed)],
            "process": self.process,
            "ended": ended,
        }
        while True:
            try:
                return self.module(name, {**arguments, "devices": list(map(asdict, entries)), "caller": caller})
            except LabError as error:
                holder = error.details.get("holder")
                if not holder or holder in ended or not self._has_ended(holder):
                    raise
                ended.append(holder)

    def in_background(self, name: str, entries: list[Entry], arguments: Arguments) -> Result:
        """As `on_devices`, for a module that may return before its work on a drive is done."""
        if self._task.check_mode or all(entry.file for entry in entries):
            return self.on_devices(name, entries, arguments)
        arguments = {**arguments, "job": uuid.uuid4().hex}
        self.is_patient, said = True, None
        while (result := self.on_devices(name, entries, arguments)).get("running"):
            if result["progress"] not in (None, said):
                said = result["progress"]
                self.say(f"{self.host_name}: {said}")
        return result

    def _has_ended(self, holder: str) -> bool:
        """An earlier playbook of this run counts as ended, also if it ran on another controller."""
        run = self.current_run
        return playbook_process.has_ended(holder) or (run is not None and holder in run.manifest().playbooks[:-1])

    def tell_changes(self, result: Result) -> Result:
        for change in result["changes"]:
            self.say(f"{self.host_name}: {'would change: ' * bool(self._task.check_mode)}{change}")
        return result
