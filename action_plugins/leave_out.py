"""Name a host that has no devices. As in every action, a slip in the name of one of its variables is refused."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, LabAction, TaskResult


class ActionModule(LabAction):
    RUNS_IN_CHECK_MODE = True
    _requires_connection = False

    def act(self, arguments: Arguments) -> TaskResult:
        self.say(f"Left out, for having no lab_devices: {self.host_name}")
        return {"changed": False}
