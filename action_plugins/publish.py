"""Send finished tests to InfluxDB."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, LabAction, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb.live import Outage


class ActionModule(LabAction):
    _requires_connection = False

    def act(self, arguments: Arguments) -> TaskResult:
        database = self.influxdb()
        if database is None:
            if arguments["required"]:
                raise LabError("lab_influxdb is not set, so there is nowhere to publish")
            return {"changed": False}
        from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb import publish  # noqa: PLC0415 - slow

        run = self.run_folder(arguments)
        outage, is_whole = Outage(run, self.warn), not arguments["tests"]
        # The drives wait meanwhile, and the run's end catches up.
        is_hurried = not is_whole and not arguments["required"]
        tests = publish.unpublished(run, database, arguments["tests"])
        if (not tests and not is_whole) or (is_hurried and outage.is_resting):
            return {"changed": False, "lines": 0}
        timeouts = publish.BETWEEN_TESTS if is_hurried else publish.LONG_TIMEOUTS
        try:
            lines = publish.publish(run, database, tests, with_manifest=is_whole, timeouts=timeouts)
        except LabError as error:
            if arguments["required"]:
                raise
            outage.note(error)
            return {"changed": False}
        outage.end()
        if tests and is_whole:
            from ansible_collections.ssd.lab.plugins.plugin_utils.report import verdict  # noqa: PLC0415 - as in report

            verdict.refresh(run)
        return {"changed": bool(tests), "lines": lines}
