"""See that a host can build and serve its volumes, or that a client can drive them."""

from __future__ import annotations

from dataclasses import asdict

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.schema.volumes import Design
from ansible_collections.ssd.lab.plugins.module_utils.tuning.settings import HostSettings
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.drive_action import DriveAction
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import variables
from ansible_collections.ssd.lab.plugins.plugin_utils.execution.transport import UnreachableError
from ansible_collections.ssd.lab.plugins.plugin_utils.methods.settings import VolumeItem
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import expand


class ActionModule(DriveAction):
    def act(self, arguments: Arguments) -> TaskResult:
        if not arguments["client"]:
            designs = [asdict(self._design(VolumeItem.model_validate(item))) for item in arguments["volumes"]]
            return self._check(designs, "server" if arguments["shared"] else None)
        options = {
            **asdict(HostSettings(governor="keep", scheduler="keep", power_plan="keep")),
            **{key: arguments[key] for key in ("engines", "install")},
            "fio": self.variable("lab_fio", "fio"),
            "work_dir": self.variable("lab_work_dir", "~/.ssdlab"),
        }
        try:
            rig = self.tell_changes(self.inspect([], {**options, "jobs_to_check": {}}))
            checked = self._check([], "client")
        except UnreachableError as error:
            return {"changed": False, "lost": f"a client of {self.variables['inventory_hostname']}: {error}"}
        return {"changed": rig["changed"] or checked["changed"], "rig": rig}

    def _check(self, designs: list[Arguments], side: str | None) -> TaskResult:
        server = self.variables["inventory_hostname"]
        share = side and asdict(variables.parse_share(self.host_variable(server, "lab_share"), server).share())
        options = {"designs": designs, "side": side, "share": share, "install": self.arguments["install"]}
        return self.tell_changes(self.with_tools("check_volume", [], options))

    def _design(self, item: VolumeItem) -> Design:
        try:
            return Design(item.layout, 0, 0, item.chunk, expand.filesystem_on(self.system, item.filesystem))
        except LabError as error:
            raise LabError(f"host {self.host_name}: volume {item.name!r}: {error}") from None
