"""Write a run's report, and print its summary."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, LabAction, TaskResult


class ActionModule(LabAction):
    _requires_connection = False

    def act(self, arguments: Arguments) -> TaskResult:
        # Imported in the worker: the chart and table libraries start threads, which do not survive Ansible's fork.
        from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb import download  # noqa: PLC0415
        from ansible_collections.ssd.lab.plugins.plugin_utils.report import build, verdict  # noqa: PLC0415

        run = self.run_folder(arguments)
        page = run.path / "report.html"
        before = page.read_bytes() if page.exists() else None
        database = self.influxdb()
        verdict.judge(run, download.runs_in(database) if database else ())
        self.say(build.build([run]))
        return {"changed": page.read_bytes() != before, "path": str(page)}
