"""Move tests' files from a host, or from one of its clients, into the results folder."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, LabAction, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.execution import follow, start


class ActionModule(LabAction):
    def act(self, arguments: Arguments) -> TaskResult:
        run, server = self.run_folder(arguments), self.variables["inventory_hostname"]
        selected = start.select(run.part_for(server), server, arguments["tests"])
        waiting = [test for test in selected if self.host_name in test.left_on]
        failures = []
        for test in waiting:
            try:
                follow.collect(run, test.id, self.host())
            except LabError as error:
                failures.append(f"{test.title} was not collected in full: {error}")
        if failures:
            raise LabError("\n".join(failures))
        clients = dict.fromkeys(host for test in selected for host in test.left_on if host in test.clients)
        return {"changed": bool(waiting), "tests": [test.id for test in waiting], "clients": list(clients)}
