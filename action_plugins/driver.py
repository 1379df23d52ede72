"""Validate drivers on the controller, then bring the host to them."""

from __future__ import annotations

from dataclasses import asdict, replace

from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.drive_action import DriveAction
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign.drivers import DriverItem, LocatedDriver
from ansible_collections.ssd.lab.plugins.plugin_utils.validation.models import validate


class ActionModule(DriveAction):
    def act(self, arguments: Arguments) -> TaskResult:
        names = arguments.pop("names")
        entries = [entry for entry in self.entries(arguments["devices"]) if names is None or entry.name in names]
        wanted, trial = self._driver(arguments.pop("wanted"), "wanted"), self._driver(arguments["trial"], "trial")
        if not entries or (trial and not trial.is_for(self.system)):
            return {"changed": False, "changes": [], "files": [], "urls": [], "reboot": False}
        if wanted:
            entries = [replace(entry, driver=wanted.wanted()) for entry in entries]
        options = {**arguments, "trial": asdict(trial.wanted()) if trial else None}
        result = {**self.on_devices("driver", entries, options), "os": self.system}
        if result["reboot"] and self._task.check_mode:
            self.say(f"{self.host_name}: this takes a reboot: {', '.join(result['changes'])}")
        return result if self._task.check_mode else self.tell_changes(result)

    def _driver(self, value: Arguments | None, key: str) -> DriverItem | None:
        source = f"host {self.host_name}"
        return validate(LocatedDriver, value, source, f"driver_{key}") if value else None
