"""Refuse a host on which another controller still works on this run."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, LabAction, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.execution import follow
from ansible_collections.ssd.lab.plugins.plugin_utils.execution.transport import UnreachableError
from ansible_collections.ssd.lab.plugins.plugin_utils.run import activity, playbook_process

# A playbook reaches its host every 15 s at the least.
_SILENCE_S = 45.0


class ActionModule(LabAction):
    def act(self, arguments: Arguments) -> TaskResult:
        run = self.run_folder(arguments)
        if self.host_name not in run.list_hosts():
            return {"changed": False}
        manifest = run.part_for(self.host_name)
        # A playbook that shares the run's folder may have its tests collected beside it.
        if self.process not in manifest.playbooks and activity.is_at_work(run, manifest.playbooks[-1]):
            return {"changed": False}
        path = str(follow.lease_path(manifest, self.host_name))
        ended = [one for one in manifest.playbooks if playbook_process.has_ended(one)]
        holders: list[str] = []

        def look() -> tuple[float, float] | None:
            if (lease := self.try_operation("lease", {"path": path, "ended": ended})["lease"]) is None:
                return None
            if not holders and lease[2] < _SILENCE_S and not playbook_process.has_ended(lease[0]):
                self.say(f"{self.host_name}: seeing whether {playbook_process.describe(lease[0])} is still at work")
            holders.append(lease[0])
            return None if playbook_process.has_ended(lease[0]) else (lease[1], lease[2])

        try:
            if activity.shows_life(look, _SILENCE_S):
                raise LabError(
                    f"host {self.host_name}: {playbook_process.describe(holders[-1])} is working on the run "
                    f"{manifest.run_id} there, and two must not at once; wait for it, or stop it on its controller"
                )
            if holders:
                self.try_operation("lease", {"path": path, "ended": holders[:1]})
        except UnreachableError:
            pass  # The tasks that follow say so.
        return {"changed": False}
