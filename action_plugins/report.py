"""Write a run's report, and print its summary."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.plugin_utils.ansible import runner_job
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, LabAction, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.run import activity


class ActionModule(LabAction):
    _requires_connection = False

    def act(self, arguments: Arguments) -> TaskResult:
        # Imported in the worker: the chart and table libraries start threads, which do not survive Ansible's fork.
        from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb import download, settings  # noqa: PLC0415
        from ansible_collections.ssd.lab.plugins.plugin_utils.report import build, verdict  # noqa: PLC0415

        run = self.run_folder(arguments)
        page = run.path / "report.html"
        before = page.read_bytes() if page.exists() else None
        # A run that is judged again has the history that it had, even if this playbook was given no lab_influxdb.
        own = run.manifest().influxdb
        database = self.influxdb() or (own and settings.parse(own.model_dump(), str(run.manifest_path)))
        verdict.judge(run, download.runs_in(database) if database else ())
        self.say(build.build([run]))
        if not (manifest := run.manifest()).is_under_way:
            activity.end(run, is_complete=manifest.is_complete)
        artifacts = runner_job.list_artifacts(run, page, self.variables)
        return {"changed": page.read_bytes() != before, "path": str(page), "artifacts": artifacts}
