"""Build a test's volume and share it, or take it down."""

from __future__ import annotations

from dataclasses import asdict

from ansible_collections.ssd.lab.plugins.module_utils.schema.codec import decode
from ansible_collections.ssd.lab.plugins.module_utils.schema.devices import Entry
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.schema.volumes import Design, Order
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, Result
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.drive_action import DriveAction
from ansible_collections.ssd.lab.plugins.plugin_utils.config import sharing
from ansible_collections.ssd.lab.plugins.plugin_utils.recording.preparation import Preparation
from ansible_collections.ssd.lab.plugins.plugin_utils.remote import running, volumes


class ActionModule(DriveAction):
    RUNS_IN_CHECK_MODE = False

    def act(self, arguments: Arguments) -> Result:
        run = self.run_folder(arguments)
        manifest = run.part_for(self.host_name)
        (test,) = running.select(manifest, self.host_name, [arguments["test"]])
        if not test.volume:
            raise LabError(f"the test {test.id} has no volume")
        if arguments["state"] == "absent":
            if manifest.is_volume_in_use(self.host_name):
                return {"changed": False}
            return self.in_background("volume", volumes.members(manifest, test), {"order": None})
        if not running.may_start(manifest, test):
            return {"changed": False}
        item = sharing.parse(self.variable("lab_share"), self.host_name) if test.clients else None
        password = item and item.password.get_secret_value()

        def build(members: list[Entry], order: Order) -> Design:
            built = self.in_background("volume", members, {"order": asdict(order), "password": password})
            return decode(Design, built["design"])

        volumes.build(run, test.id, Preparation.of(arguments["prepared"]), item.share() if item else None, build)
        return {"changed": True}
