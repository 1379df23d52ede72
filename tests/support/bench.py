"""The product without Ansible: the same planner, zipapp, runner and collector, on this machine."""

import base64
import json
import subprocess
from dataclasses import asdict
from pathlib import Path

from ansible_collections.ssd.lab.plugins.module_utils import operations
from ansible_collections.ssd.lab.plugins.module_utils.devices.model import Caller
from ansible_collections.ssd.lab.plugins.module_utils.module_call import Call
from ansible_collections.ssd.lab.plugins.module_utils.preparation import erase, inspection
from ansible_collections.ssd.lab.plugins.module_utils.runner import journal, starting
from ansible_collections.ssd.lab.plugins.plugin_utils.campaigns.load import load
from ansible_collections.ssd.lab.plugins.plugin_utils.hosts import collecting, running, volumes
from ansible_collections.ssd.lab.plugins.plugin_utils.hosts.remote import Host
from ansible_collections.ssd.lab.plugins.plugin_utils.inputs import inventory
from ansible_collections.ssd.lab.plugins.plugin_utils.planning import names, planner, trials
from ansible_collections.ssd.lab.plugins.plugin_utils.planning.plan import Plan
from ansible_collections.ssd.lab.plugins.plugin_utils.results.preparation import Preparation
from support import read_table


def erase_all(entries, dry_run=False):
    return erase.erase_all(entries, Caller(), erase.Request(), dry_run=dry_run)


class Bench:
    """`before_start` is called after a test's erase, and `meanwhile`, with the bench, once its runner has started.

    `change_facts` can alter what the host was found to have, for a plan that is not run.
    """

    def __init__(self, home, fio="fio"):
        self.home = home
        self.fio = fio
        self.device = {"name": "scratch", "file": str(home / "scratch.img"), "size": "32MiB"}
        self.more_devices = []
        self.meanwhile = lambda bench: None
        self.before_start = lambda: None
        self.change_facts = lambda facts: None
        self.pid = self.on_host = self.path = None

    def plan(self, *tests, **campaign):
        source = self.home / "campaign.yml"
        source.write_text(json.dumps({"tests": tests, **campaign}))
        self.loaded = loaded = load(str(source))
        entries = inventory.entries(self.devices(), "rig")
        facts = self._inspect(entries, trials.engines(loaded), trials.jobs(loaded))
        self.change_facts(facts)
        run = names.run_folder(str(self.home / "results"), None, "bench")
        return Plan.checked(run, planner.plan(loaded, {"rig": facts}, run.path.name, "none"), ["rig"])

    def run(self, *tests, **campaign):
        """Run a campaign, and return the records of its tests."""
        plan = self.plan(*tests, **campaign)
        plan.create(self.loaded, "elsewhere 1 1")
        plan.record_skips()
        self.path = plan.run.path
        host = Host("rig", self._shell, self._start, print)
        for unit, turn in zip(plan.units("rig"), plan.work_by_host()["rig"], strict=True):
            prepared = Preparation.of([self._prepare(part, turn["erase"]) for part in turn["parts"]])
            if turn["volume"]:
                volumes.build(plan.run, unit[0].id, prepared, None, self._volume)
            running.run_tests(plan.run, unit, host, prepared, None)
            for test in (test for test in plan.run.manifest().tests if test.left_on):
                collecting.collect(plan.run, test.id, host)
            if turn["volume"]:
                self._volume(volumes.members(plan.manifest, unit[0]), None)
        return plan.run.manifest().tests

    def devices(self):
        return [self.device, *self.more_devices]

    def rows(self, table, **wanted):
        return read_table(self.path, table, **wanted)

    def raw(self, pattern):
        return sorted(self.path.glob(f"raw/*/*/{pattern}"))

    def records(self, kind):
        """What the running test's journal holds so far."""
        return [record for record in journal.read(self.on_host) if record["kind"] == kind]

    def fio_pids(self):
        """The runner's children, oldest first."""
        return [int(pid) for pid in Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()]

    def _inspect(self, entries, engines, jobs):
        return inspection.inspect(entries, Caller(), self.fio, engines, jobs, str(self.home / "work"))

    def _prepare(self, part, settings):
        request = erase.Request.from_dict(
            {"method": "none", "keep": part["layout"]} if settings["erase"] == "none" else {}
        )
        erased = erase.erase_all(inventory.entries([part["device"]], "rig"), Caller(), request, dry_run=False)
        return {"erased": list(map(asdict, erased))}

    def _volume(self, members, order):
        return operations.volume(Call(members, Caller(), {"order": order, "password": None}, False, print))

    def _start(self, arguments):
        self.before_start()
        self.on_host = Path(arguments["folder"])
        self.pid = starting.start(
            self.on_host, base64.b64decode(arguments["program"]), arguments["spec"], arguments["inputs"]
        )
        self.meanwhile(self)

    def _shell(self, command):
        return subprocess.run(
            command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
        ).stdout
