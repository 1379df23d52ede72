"""Say which of some tests a host starts now."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, LabAction, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.results import recording


class ActionModule(LabAction):
    _requires_connection = False

    def act(self, arguments: Arguments) -> TaskResult:
        due, is_renewed = recording.due_tests(self.run_folder(arguments), arguments["tests"], arguments["restarts"])
        return {"changed": False, "due": due, "renewed": is_renewed}
