"""End a run: say what is still to do, and fail if a test did."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.action.base import RUN_OPTIONS, Arguments, LabAction, Result
from ansible_collections.ssd.lab.plugins.plugin_utils.results import outcome


class ActionModule(LabAction):
    OPTIONS = RUN_OPTIONS
    _requires_connection = False

    def act(self, arguments: Arguments) -> Result:
        run = self.run_folder(arguments)
        for line in outcome.left_to_do(run):
            self.say(line)
        outcome.require_success(run)
        return {"changed": False}
