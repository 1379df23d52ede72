"""Tell a run to stop, and take it over from its playbook."""

from __future__ import annotations

from dataclasses import asdict

from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, LabAction, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import inventory
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import resume


class ActionModule(LabAction):
    _requires_connection = False

    def act(self, arguments: Arguments) -> TaskResult:
        if arguments["run_id"]:
            run = self.run_folder({**arguments, "run_id": self.own_run_id()})
        else:
            run = resume.only_unfinished(arguments["results_dir"])
        manifest = resume.stop(run, self.process, self.say)
        devices = {}
        for host in set(manifest.hosts).intersection(self.variables["ansible_play_hosts"]):
            # A drive that the inventory no longer gives is left alone.
            listed = self.host_variable(host, "lab_devices")
            own = [device.entry for device in manifest.devices if device.host == host and not device.members]
            given = inventory.entries(listed, host) if listed else []
            devices[host] = [asdict(entry) for entry in given if any(map(entry.is_same, own))]
        place = {"run_id": run.path.name, "results_dir": str(run.path.parent), "run_dir": str(run.path)}
        return {"changed": True, **place, "devices": devices}
