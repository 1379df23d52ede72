"""Erase and format the devices of a planned test, set the host up for them, and note that in the run."""

from __future__ import annotations

from dataclasses import asdict

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, Result
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.drive_action import DriveAction
from ansible_collections.ssd.lab.plugins.plugin_utils.planning import batches
from ansible_collections.ssd.lab.plugins.plugin_utils.recording import changes
from ansible_collections.ssd.lab.plugins.plugin_utils.recording.preparation import Preparation
from ansible_collections.ssd.lab.plugins.plugin_utils.remote import running


class ActionModule(DriveAction):
    RUNS_IN_CHECK_MODE = False

    def act(self, arguments: Arguments) -> Result:
        run = self.run_folder(arguments)
        manifest = run.manifest().part_for(self.host_name)
        (test,) = running.select(manifest, self.host_name, [arguments["test"]])
        results = []
        try:
            for entry, request, wanted in batches.preparations(manifest, test):
                options = {**arguments, "settings": asdict(request), "format": asdict(wanted)}
                results.append(self.in_background("prepare_test", [entry], options))
            changes.note_prepared(run, test.id, Preparation.of(results))
        except LabError as error:
            changes.fail(run, test.id, str(error))
            raise
        return {"changed": True}
