"""Send finished tests to InfluxDB."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.action.base import RUN_OPTIONS, Arguments, LabAction, Result
from ansible_collections.ssd.lab.plugins.module_utils.lab_error import LabError


class ActionModule(LabAction):
    OPTIONS = {
        **RUN_OPTIONS,
        "tests": {"type": "list", "elements": "str"},
        "required": {"type": "bool", "default": True},
    }
    _requires_connection = False

    def act(self, arguments: Arguments) -> Result:
        database = self.influxdb()
        if database is None:
            if arguments["required"]:
                raise LabError("lab_influxdb is not set, so there is nowhere to publish")
            return {"changed": False}
        from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb import publish  # noqa: PLC0415 - slow

        run = self.run_folder(arguments)
        tests = publish.unpublished(run.manifest(), database, arguments["tests"])
        is_whole = not arguments["tests"]
        try:
            lines = publish.publish(run, database, tests, with_manifest=is_whole) if tests or is_whole else 0
        except LabError as error:
            if arguments["required"]:
                raise
            self.warn(f"{error}. The results are safe in {run.path}.")
            return {"changed": False}
        return {"changed": bool(tests), "lines": lines}
