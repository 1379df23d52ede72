"""Record why tests could not be run."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, LabAction, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.results import recording


class ActionModule(LabAction):
    _requires_connection = False

    def act(self, arguments: Arguments) -> TaskResult:
        failure, run = arguments["failure"], self.run_folder(arguments)
        causes = [item for item in failure.get("results", []) if item.get("failed")] or [failure]
        reason = "; ".join(str(cause.get("msg", "no reason was given")) for cause in causes)
        news = [recording.fail(run, test_id, reason) for test_id in arguments["tests"]]
        return {"changed": any(news)}
