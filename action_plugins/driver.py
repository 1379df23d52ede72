"""Validate drivers on the controller, then bring the host to them."""

from __future__ import annotations

from dataclasses import replace

from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, Result
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.drive_action import DriveAction
from ansible_collections.ssd.lab.plugins.plugin_utils.config.drivers import LocatedDriver
from ansible_collections.ssd.lab.plugins.plugin_utils.validation.models import validate


class ActionModule(DriveAction):
    def act(self, arguments: Arguments) -> Result:
        names = arguments.pop("names")
        entries = [entry for entry in self.entries(arguments["devices"]) if names is None or entry.name in names]
        wanted, trial = arguments.pop("wanted"), self._driver(arguments["trial"], "trial")
        if not entries or (arguments["trial"] and not trial):
            return {"changed": False, "changes": [], "files": [], "urls": [], "reboot": False}
        entries = [replace(entry, driver=self._driver(wanted or entry.driver, "wanted")) for entry in entries]
        result = {**self.on_devices("driver", entries, {**arguments, "trial": trial}), "os": self.system}
        if result["reboot"] and self._task.check_mode:
            self.say(f"{self.host_name}: this takes a reboot: {', '.join(result['changes'])}")
        return result if self._task.check_mode else self.tell_changes(result)

    def _driver(self, value: Arguments | None, key: str) -> Arguments | None:
        source = f"host {self.host_name}"
        return validate(LocatedDriver, value, source, f"driver_{key}").for_system(self.system) if value else None
