"""Validate a host's devices on the controller, then inspect the host."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.module_utils.operations.call import TUNING
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, Result
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.drive_action import DriveAction


class ActionModule(DriveAction):
    OPTIONS = {
        "devices": {"type": "raw"},
        "fio": {"type": "raw", "default": "fio"},
        "engines": {"type": "list", "elements": "str", "default": ["auto"]},
        "trials": {"type": "dict", "default": {}},
        "work_dir": {"type": "str", "default": "~/.ssdlab"},
        "install": {"type": "bool", "default": False},
        **TUNING,
    }

    def act(self, arguments: Arguments) -> Result:
        return self.tell_changes(self.inspect(self.entries(arguments["devices"]), arguments))
