"""Validate a host's devices on the controller, then inspect the host."""

from __future__ import annotations

from dataclasses import asdict

from ansible_collections.ssd.lab.plugins.action.base import Arguments, LabAction, Result
from ansible_collections.ssd.lab.plugins.plugin_utils.inputs import inventory


class ActionModule(LabAction):
    OPTIONS = {
        "devices": {"type": "raw"},
        "fio": {"type": "str", "default": "fio"},
        "engines": {"type": "list", "elements": "str", "default": ["auto"]},
        "trials": {"type": "dict", "default": {}},
        "work_dir": {"type": "str", "default": "~/.ssdlab"},
    }
    RUNS_IN_CHECK_MODE = True

    def act(self, arguments: Arguments) -> Result:
        entries = inventory.entries(arguments["devices"], self.host_name) if arguments["devices"] else []
        return self.module("inspect_rig", {**arguments, "devices": [asdict(entry) for entry in entries]})
