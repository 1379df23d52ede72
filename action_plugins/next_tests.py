"""Say which of some tests a host starts now."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, LabAction, Result
from ansible_collections.ssd.lab.plugins.plugin_utils.recording import attempts


class ActionModule(LabAction):
    _requires_connection = False

    def act(self, arguments: Arguments) -> Result:
        due, is_renewed = attempts.due(self.run_folder(arguments), arguments["tests"], arguments["restarts"])
        return {"changed": False, "due": due, "renewed": is_renewed}
