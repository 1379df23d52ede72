"""Run planned tests on a host and wait for them, or start a test's generator on a client."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.action.base import (
    CLIENT,
    HOST_TEST_OPTIONS,
    Arguments,
    LabAction,
    Result,
)
from ansible_collections.ssd.lab.plugins.module_utils.lab_error import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.hosts import running

# The playbook loads this file before it forks, so that its workers share the 17 MB of InfluxDB's client.
from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb import schema, writer  # noqa: F401
from ansible_collections.ssd.lab.plugins.plugin_utils.inputs import sharing
from ansible_collections.ssd.lab.plugins.plugin_utils.planning import units
from ansible_collections.ssd.lab.plugins.plugin_utils.results.preparation import Preparation
from ansible_collections.ssd.lab.plugins.plugin_utils.results.records import TestRecord


class ActionModule(LabAction):
    OPTIONS = {
        **HOST_TEST_OPTIONS,
        **CLIENT,
        "prepared": {"type": "list", "elements": "dict", "default": []},
        "driver": {"type": "str"},
    }

    def act(self, arguments: Arguments) -> Result:
        run, server = self.run_folder(arguments), self.variables["inventory_hostname"]
        manifest = run.manifest().part_for(server)
        selected = running.select(manifest, server, arguments["tests"])
        if arguments["client"]:
            share = sharing.parse(self.variable_of(server, "lab_share"), server)
            for test in selected:
                running.start(run, test.id, self.host(), self.process, share.password.get_secret_value())
            return {"changed": True}
        prepared = Preparation.of(arguments["prepared"], arguments["driver"])
        failures: list[str] = []
        begun: list[TestRecord] = []
        for unit in units.of(manifest, selected):
            now = run.manifest().part_for(server) if begun else manifest
            tests = [test for test in unit if running.may_start(now, now.test(test.id))]
            failures += running.run_tests(run, tests, self.host(), prepared, self.process)
            begun += tests
        if failures:
            raise LabError("\n".join(failures))
        return {
            "changed": bool(begun),
            "tests": [test.id for test in begun],
            "clients": [{"test": test.id, "client": client} for test in begun for client in test.clients],
        }
