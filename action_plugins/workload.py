"""Run planned tests on a host and wait for them, or start a test's generator on a client."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, LabAction, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import variables
from ansible_collections.ssd.lab.plugins.plugin_utils.execution import start

# The playbook loads this file before it forks, so that its workers share the 17 MB of InfluxDB's client.
from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb import schema  # noqa: F401
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import batches
from ansible_collections.ssd.lab.plugins.plugin_utils.results import recording
from ansible_collections.ssd.lab.plugins.plugin_utils.results.recording import Preparation
from ansible_collections.ssd.lab.plugins.plugin_utils.run import outcomes
from ansible_collections.ssd.lab.plugins.plugin_utils.run.folder import RunFolder
from ansible_collections.ssd.lab.plugins.plugin_utils.run.test_record import TestRecord


class ActionModule(LabAction):
    def act(self, arguments: Arguments) -> TaskResult:
        run, server = self.run_folder(arguments), self.variables["inventory_hostname"]
        manifest = run.part_for(server)
        selected = start.select(manifest, server, arguments["tests"])
        if arguments["client"]:
            share = variables.parse_share(self.host_variable(server, "lab_share"), server)
            for test in selected:
                start.start_test(run, test.id, self.host(), self.process, share.password.get_secret_value())
            return {"changed": True}
        prepared = Preparation.from_results(arguments["prepared"], arguments["driver"])
        failures: list[str] = []
        begun: list[TestRecord] = []
        for batch in batches.group_tests(manifest, selected):
            now = run.part_for(server) if begun else manifest
            recording.spare_faulty_drives(run, now, [test.id for test in batch])
            tests = [test for test in batch if start.may_start(now, now.test(test.id))]
            failures += start.run_tests(run, tests, self.host(), prepared, self.process)
            begun += tests
        if failures:
            is_fault = sum(_has_found_fault(run, test.id) for test in begun) == len(failures)
            return {"failed": True, "msg": "\n".join(failures), "is_fault": is_fault}
        return {
            "changed": bool(begun),
            "tests": [test.id for test in begun],
            "clients": [{"test": test.id, "client": client} for test in begun for client in test.clients],
        }


def _has_found_fault(run: RunFolder, test_id: str) -> bool:
    """Tell this from the test's journal, since its record says so only once it has been collected."""
    test = run.part_with(test_id).test(test_id).model_copy(deep=True)
    outcomes.read(run, test)
    return bool(test.faults)
