"""Build a test's volume and share it, or take it down."""

from __future__ import annotations

from dataclasses import asdict

from ansible_collections.ssd.lab.plugins.module_utils.schema.codec import decode
from ansible_collections.ssd.lab.plugins.module_utils.schema.devices import Entry
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.schema.volumes import Design, Order
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.drive_action import DriveAction
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import variables
from ansible_collections.ssd.lab.plugins.plugin_utils.execution import start
from ansible_collections.ssd.lab.plugins.plugin_utils.results.recording import Preparation


class ActionModule(DriveAction):
    RUNS_IN_CHECK_MODE = False

    def act(self, arguments: Arguments) -> TaskResult:
        run = self.run_folder(arguments)
        manifest = run.part_for(self.host_name)
        (test,) = start.select(manifest, self.host_name, [arguments["test"]])
        if not test.volume:
            raise LabError(f"the test {test.id} has no volume")
        if arguments["state"] == "absent":
            if manifest.is_volume_in_use(self.host_name):
                return {"changed": False}
            return self.in_background("volume", start.volume_members(manifest, test), {"order": None})
        if not start.may_start(manifest, test):
            return {"changed": False}
        item = variables.parse_share(self.variable("lab_share"), self.host_name) if test.clients else None
        password = item and item.password.get_secret_value()

        def build(members: list[Entry], order: Order) -> Design:
            built = self.in_background("volume", members, {"order": asdict(order), "password": password})
            return decode(Design, built["design"])

        start.build_volume(
            run, test.id, Preparation.from_results(arguments["prepared"]), item.share() if item else None, build
        )
        return {"changed": True}
