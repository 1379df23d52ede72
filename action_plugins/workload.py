"""Run planned tests on a host, and wait for them."""

from __future__ import annotations

import os

from ansible_collections.ssd.lab.plugins.action.base import HOST_TEST_OPTIONS, Arguments, LabAction, Result
from ansible_collections.ssd.lab.plugins.module_utils.lab_error import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.hosts import playbook_process, running
from ansible_collections.ssd.lab.plugins.plugin_utils.results import recording
from ansible_collections.ssd.lab.plugins.plugin_utils.results.preparation import Preparation


class ActionModule(LabAction):
    OPTIONS = {
        **HOST_TEST_OPTIONS,
        "erased": {"type": "list", "elements": "dict", "default": []},
        "formatted": {"type": "list", "elements": "dict", "default": []},
        "conditions": {"type": "dict", "default": {}},
        "driver": {"type": "str"},
    }

    def act(self, arguments: Arguments) -> Result:
        run = self.run_folder(arguments)
        selected = running.select(run.manifest(), self.host_name, arguments["tests"])
        waiting = [test for test in selected if test.status == "pending"]
        prepared = Preparation.of(*(arguments[key] for key in ("erased", "formatted", "conditions", "driver")))
        process = playbook_process.token(os.getppid())
        failures = []
        for test in waiting:
            try:
                running.run_test(run, test.id, self.host(), prepared, process, arguments["reconnect_s"])
            except LabError as error:
                recording.fail(run, test.id, str(error))
                failures.append(f"{test.title}: {error}")
        if failures:
            raise LabError("\n".join(failures))
        return {"changed": bool(waiting), "tests": [test.id for test in waiting]}
