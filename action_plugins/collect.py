"""Move tests' files from a host into the results folder."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.action.base import HOST_TEST_OPTIONS, Arguments, LabAction, Result
from ansible_collections.ssd.lab.plugins.module_utils.lab_error import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.hosts import running


class ActionModule(LabAction):
    OPTIONS = HOST_TEST_OPTIONS

    def act(self, arguments: Arguments) -> Result:
        run = self.run_folder(arguments)
        waiting = [test for test in running.select(run.manifest(), self.host_name, arguments["tests"]) if test.on_host]
        failures = []
        for test in waiting:
            try:
                running.collect_test(run, test.id, self.host(), arguments["reconnect_s"])
            except LabError as error:
                failures.append(f"{test.title} was not collected in full: {error}")
        if failures:
            raise LabError("\n".join(failures))
        return {"changed": bool(waiting), "tests": [test.id for test in waiting]}
