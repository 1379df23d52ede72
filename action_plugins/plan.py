"""Match the campaign with the inspected hosts, print the plan, and create the run."""

from __future__ import annotations

from ansible.release import __version__ as ansible_version

from ansible_collections.ssd.lab.plugins.action.base import RUN_OPTIONS, Arguments, LabAction, Result, plain
from ansible_collections.ssd.lab.plugins.module_utils.lab_error import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.campaigns.load import load
from ansible_collections.ssd.lab.plugins.plugin_utils.planning import names, planner, text
from ansible_collections.ssd.lab.plugins.plugin_utils.planning.plan import Plan


def _check_ready(host: str, rig: Result, own_trial: str | None) -> None:
    if rig.get("changes") and "devices" not in rig:
        raise LabError(f"host {host} lacks tools that the plan needs, and check mode does not install them")
    for name in sorted(set(rig.get("drivers_on_trial", [])) - {own_trial}):
        raise LabError(f"host {host} still has the driver {name} of an earlier run; run the playbook ssd.lab.restore")


class ActionModule(LabAction):
    OPTIONS = {**RUN_OPTIONS, "campaign": {"type": "str", "required": True}, "start": {"type": "bool", "default": True}}
    RUNS_IN_CHECK_MODE = True
    _requires_connection = False

    def act(self, arguments: Arguments) -> Result:
        loaded = load(arguments["campaign"])
        hostvars = self.variables["hostvars"]
        facts = {host: plain(hostvars[host].get("rig_result", {})) for host in self.variables["ansible_play_hosts"]}
        for host, rig in facts.items():
            _check_ready(host, rig, hostvars[host].get("driver_needs", {}).get("trial"))
        rigs = {host: rig for host, rig in facts.items() if rig.get("devices")}
        run = names.new_run(arguments["results_dir"], arguments["run_id"], loaded.campaign.name)
        manifest = planner.plan(loaded, rigs, run.path.name, ansible_version)
        if database := self.influxdb():
            from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb import writer  # noqa: PLC0415 - slow

            with writer.connect(database, retries=2) as connection:
                connection.check()
            manifest.influxdb = database.destination()
        plan = Plan.checked(run, manifest)
        self.say(text.describe(plan))
        starts = arguments["start"] and not self._task.check_mode
        if starts:
            plan.start()
        self.say(f"\nResults go to {run.path}" if starts else "\nThis is only the plan: nothing was touched.")
        return {
            "changed": starts,
            "started": starts,
            "run_id": manifest.run_id,
            "results_dir": str(run.path.parent),
            "tests": plan.work_by_host() if starts else {},
        }
