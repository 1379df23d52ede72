"""Make one run of the job slices that were measured under its id."""

from __future__ import annotations

import glob

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible import runner_job
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, LabAction, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.run.folder import RunFolder
from ansible_collections.ssd.lab.plugins.plugin_utils.validation import yaml_file


class ActionModule(LabAction):
    _requires_connection = False

    def act(self, arguments: Arguments) -> TaskResult:
        # Imported in the worker, as for the report.
        from ansible_collections.ssd.lab.plugins.plugin_utils.parts import merge as parts  # noqa: PLC0415

        if not arguments["run_id"]:
            raise LabError("name the run whose slices are to be merged with lab_run_id")
        database, results_dir = self.influxdb(), RunFolder.at(arguments["results_dir"], "").path
        if warning := runner_job.check_results_last(results_dir, self.variables, database):
            self.warn(warning)
        hostvars, playing = self.variables["hostvars"], self.variables["ansible_play_hosts_all"]
        wanted = parts.Wanted(
            run_id=arguments["run_id"],
            results_dir=str(results_dir),
            database=database,
            baseline=str(yaml_file.spelling(self.variable("lab_baseline")) or ""),
            hosts=[host for host in playing if "lab_devices" in hostvars[host]],
            without=[glob.escape(host) for host in {*self.variables["groups"]["all"]} - {*playing}],
        )
        run = parts.merge(wanted)
        place = {"run_id": run.path.name, "results_dir": str(run.path.parent), "run_dir": str(run.path)}
        return {"changed": True, **place, "is_whole": not run.manifest().absent()}
