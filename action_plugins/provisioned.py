"""Say which devices are still to be provisioned, and how; or note that they have been."""

from __future__ import annotations

from dataclasses import asdict

from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.drive_action import DriveAction
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import batches
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.loading import load


class ActionModule(DriveAction):
    def act(self, arguments: Arguments) -> TaskResult:
        loaded = load(arguments["campaign"])
        entries = [entry for entry in self.entries(arguments["devices"]) if not entry.read_only]
        wanted = batches.choose_format(loaded, arguments["format"], first=True)
        result = self.on_devices("provisioned", entries, {"format": asdict(wanted.wanted()), "done": arguments["done"]})
        due = list(map(asdict, entries)) if arguments["again"] else result["due"]
        if due:
            names = ", ".join(entry["name"] for entry in due)
            self.say(f"{self.host_name}: to be erased, losing all data, and put in the format {wanted.name}: {names}")
        how = {"format": wanted.model_dump(), "erase": batches.erase_settings(loaded)}
        return {"changed": result["changed"], "devices": due, **how}
