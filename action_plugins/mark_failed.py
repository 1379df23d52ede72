"""Record why a test could not be run."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.action.base import RUN_OPTIONS, Arguments, LabAction, Result
from ansible_collections.ssd.lab.plugins.plugin_utils.results import recording


class ActionModule(LabAction):
    OPTIONS = {**RUN_OPTIONS, "test": {"type": "str", "required": True}, "reason": {"type": "str", "required": True}}
    _requires_connection = False

    def act(self, arguments: Arguments) -> Result:
        return {"changed": recording.fail(self.run_folder(arguments), arguments["test"], arguments["reason"])}
