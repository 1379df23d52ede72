"""End a run: say what is still to do, and fail if a test did."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible import action, runner_job
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, LabAction, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.run import closing


class ActionModule(LabAction):
    _requires_connection = False

    def act(self, arguments: Arguments) -> TaskResult:
        run = self.run_folder(arguments)
        action.watch_run(None)
        run.close()
        manifest = run.manifest()
        for line in closing.left_to_do(run):
            self.say(line)
        unrestored = [f"Not restored: {reason}" for reason in arguments["unrestored"]]
        if unrestored:
            self.say(
                "\n".join([*unrestored, "To try again, run with the same inventory: ansible-playbook ssd.lab.restore"])
            )
        find = closing.find_failure if arguments["complete"] else closing.find_uncollected
        hosts = [*manifest.hosts, *manifest.missing] if arguments["whole"] else self.variables["ansible_play_hosts_all"]
        failure = find(run, set(hosts))
        if manifest.unpublished() and not failure and runner_job.is_thrown_away(run.path, self.variables):
            raise LabError(f"InfluxDB lacks results, and {run.path} is thrown away with this job")
        if failure:
            return self._fail(failure, by_host=arguments["by_host"])
        if unrestored:
            raise LabError(f"the results are in, but {len(unrestored)} of the hosts are not restored")
        return {"changed": False, "failures": {}}

    def _fail(self, failure: closing.Failure, *, by_host: bool) -> TaskResult:
        """Fail this task, or name the hosts for a later one to fail. Only that makes a playbook exit with an error.

        By `verdict`, the callback tells the run's verdict from a failure of those hosts.
        """
        result = {"changed": False, **({"verdict": failure.message} if failure.is_verdict else {})}
        # A host that has left the play can no longer fail it.
        blamed = sorted(set(failure.hosts) & set(self.variables["ansible_play_hosts"]))
        if blamed and by_host:
            return {**result, "failures": dict.fromkeys(blamed, failure.message)}
        return {**result, "failed": True, "msg": failure.message}
