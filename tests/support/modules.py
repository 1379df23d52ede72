"""The modules on devices, called with what the actions would give them."""

import json
import subprocess
from dataclasses import asdict

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import inventory, vendors
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign.drivers import DriverItem
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign.model import FormatItem
from ansible_collections.ssd.lab.plugins.plugin_utils.methods.settings import EraseSettings


def given(name, **keys):
    return {"name": name, "destroy_data": True, **keys}


class Modules:
    """`listed` is the rest of the host's inventory, and `process` the playbook that is calling."""

    def __init__(self, system):
        self.system = system
        self.listed = []
        self.process = "elsewhere 1 1"

    def call(self, module, devices, *, check=False, **options):
        entries, listed = (
            list(map(asdict, inventory.entries(items, "rig"))) if items else [] for items in (devices, self.listed)
        )
        options = {**options, "devices": entries, "caller": {"given": entries + listed, "process": self.process}}
        result = self._ask(module, options, check)
        if result.get("failed"):
            raise LabError(result["msg"])
        return result

    def erase(self, device, *, whole=False, check=False, job=None, **settings):
        request = asdict(EraseSettings(**settings).erase_request(whole=whole))
        result = self.call("erase", device, check=check, settings=request, job=job)
        return result if result.get("running") else result["devices"][0]

    def format(self, device, *, check=False, erased=False, job=None, **wanted):
        """The layout, and whether anything `changed`."""
        wanted = asdict(FormatItem(**{"name": "test", **wanted}).wanted())
        result = self.call("format", device, check=check, format=wanted, erased=erased, settings={}, job=job)
        return result if result.get("running") else {**result["devices"][0]["layout"], "changed": result["changed"]}

    def restore(self, device, *, check=False, take_over=False):
        return self.call("restore", device, check=check, layouts=True, take_over=take_over)["changes"]

    def driver(self, device, trial=None, *, check=False, may_reboot=False):
        trial = trial and DriverItem(**trial).model_dump()
        return self.call("driver", device, check=check, trial=trial, may_reboot=may_reboot, rebooted=False)

    def discover(self):
        profiles = [profile.model_dump() for profile in vendors.every()]
        return self.call("discover", None, install=False, profiles=profiles)["drives"]

    def _ask(self, module, options, check):
        raise NotImplementedError


class ServedModules(Modules):
    """The modules of a Linux host, in one process there that runs rigs/module_server.py."""

    def __init__(self):
        super().__init__("linux")
        self._server = None

    def close(self):
        if self._server:
            self._server.communicate()
        self._server = None

    def _start(self, **options):
        raise NotImplementedError

    def _ask(self, module, options, check):
        if self._server is None:
            self._server = self._start(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        print(json.dumps([module, options, check]), file=self._server.stdin, flush=True)
        reply = self._server.stdout.readline()
        if not reply:
            self.close()
            raise RuntimeError(f"the module {module} crashed")
        return json.loads(reply)


def entry(drive, **keys):
    """Return the inventory's entry for a modelled drive."""
    return given(drive.serial.lower(), serial=drive.serial, **keys)
