"""The product without Ansible: the same planner, zipapp, runner and collector, on this machine."""

import base64
import functools
import json
import shutil
import subprocess
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from unittest import mock

from ansible_collections.ssd.lab.plugins.module_utils.fio import program
from ansible_collections.ssd.lab.plugins.module_utils.operations import inspection
from ansible_collections.ssd.lab.plugins.module_utils.operations.call import Call
from ansible_collections.ssd.lab.plugins.module_utils.operations.volumes import build_or_take_down
from ansible_collections.ssd.lab.plugins.module_utils.preparation import erasing
from ansible_collections.ssd.lab.plugins.module_utils.runner import starting
from ansible_collections.ssd.lab.plugins.module_utils.schema import events
from ansible_collections.ssd.lab.plugins.module_utils.schema.codec import decode
from ansible_collections.ssd.lab.plugins.module_utils.schema.devices import Caller
from ansible_collections.ssd.lab.plugins.module_utils.schema.erasure import Request
from ansible_collections.ssd.lab.plugins.module_utils.schema.inspection import Rig
from ansible_collections.ssd.lab.plugins.module_utils.schema.volumes import Design
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import inventory
from ansible_collections.ssd.lab.plugins.plugin_utils.execution import follow, start
from ansible_collections.ssd.lab.plugins.plugin_utils.execution.follow import Host
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import batches, checks, expand, growth, names, resume
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.loading import load
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.plan import Plan
from ansible_collections.ssd.lab.plugins.plugin_utils.results import recording
from ansible_collections.ssd.lab.plugins.plugin_utils.results.recording import Preparation
from ansible_collections.ssd.lab.plugins.plugin_utils.run import journals
from ansible_collections.ssd.lab.plugins.plugin_utils.run.folder import RunFolder
from ansible_collections.ssd.lab.plugins.plugin_utils.run.manifest import Judgement
from support import read_table


def erase_all(entries, dry_run=False):
    return erasing.erase_all(entries, Caller(), Request(), dry_run=dry_run)


# Each start of fio takes a fifth of a second, and it gives the same answer to the same question.
_ASKED_ONCE = {name: functools.cache(getattr(program, name)) for name in ("choose_engine", "check_job")}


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
        self.loaded = loaded = self._load(tests, campaign)
        entries = inventory.entries(self.devices(), "rig")
        facts = self._inspect(entries, checks.needed_engines(loaded), checks.sample_jobs(loaded))
        self.change_facts(facts)
        run = names.run_folder(str(self.home / "results"), None, "bench")
        manifest = expand.build_manifest(loaded, {"rig": decode(Rig, facts)}, run.path.name, "none")
        manifest.claims["rig"] = inventory.parse_datasheets(self.devices(), "rig")
        return Plan.checked(run, manifest, ["rig"])

    def run(self, *tests, **campaign):
        """Run a campaign, and return the records of its tests."""
        plan = self.plan(*tests, **campaign)
        plan.create(self.loaded, "elsewhere 1 1")
        return self._work(plan)

    def resume(self, *tests, **campaign):
        """Go on with the run as another playbook would, with the campaign that it had or with this one."""
        run = RunFolder(self.path)
        with run.editing() as manifest:
            if tests:
                growth.grow(run, manifest, self._load(tests, campaign), {})
            manifest.take_judgement(Judgement(levels=manifest.levels))
            plan = Plan.checked(run, manifest, ["rig"])
            resume.take_over(plan, f"elsewhere {manifest.playbook + 1} 1")
        return self._work(plan)

    def _load(self, tests, campaign):
        source = self.home / "campaign.yml"
        source.write_text(json.dumps({"tests": tests, **campaign}))
        return load(str(source))

    def _work(self, plan):
        plan.record_skips()
        self.path = plan.run.path
        host = Host("rig", self._shell, self._start, print, switches=self.switches, process=plan.manifest.playbooks[-1])
        for batch in plan.batches("rig"):
            if not recording.due_tests(plan.run, [test.id for test in batch], 0)[0]:
                continue
            manifest = plan.run.manifest()
            devices = (
                device
                for test in batch
                for device in batches.planned_devices(plan.run, manifest, manifest.test(test.id))
            )
            prepared = Preparation.from_results([self._prepare(*device) for device in devices])
            if batch[0].volume:
                start.build_volume(plan.run, batch[0].id, prepared, None, self._build)
            start.run_tests(plan.run, batch, host, prepared, None)
            for test in (test for test in plan.run.manifest().tests if test.left_on):
                follow.collect(plan.run, test.id, host)
            if batch[0].volume:
                self._volume(start.volume_members(plan.manifest, batch[0]), None)
        return plan.run.manifest().tests

    def devices(self):
        return [self.device, *self.more_devices]

    def switches(self):
        return inventory.parse_switches(self.devices(), None, "rig")

    def rows(self, table, **wanted):
        return read_table(self.path, table, **wanted)

    def raw(self, pattern):
        return sorted(self.path.glob(f"raw/*/*/{pattern}"))

    def records(self, kind):
        """What the running test's journal holds so far."""
        return [event for event in journals.read(self.on_host) if events.KINDS[type(event)] == kind]

    def fio_pids(self):
        """The runner's children, oldest first."""
        return [int(pid) for pid in Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()]

    def _inspect(self, entries, engines, jobs):
        is_the_systems = self.fio in ("fio", shutil.which("fio"))
        with mock.patch.multiple(program, **_ASKED_ONCE) if is_the_systems else nullcontext():
            return asdict(inspection.inspect(entries, Caller(), self.fio, engines, jobs, str(self.home / "work")))

    def _prepare(self, entry, request, wanted):
        writable = [] if entry.read_only else [entry]
        return {"erased": list(map(asdict, erasing.erase_all(writable, Caller(), request, dry_run=False)))}

    def _build(self, members, order):
        return decode(Design, self._volume(members, asdict(order))["design"])

    def _volume(self, members, order):
        return build_or_take_down(Call(members, Caller(), {"order": order}, False, print))

    def _start(self, options):
        self.before_start()
        self.on_host = Path(options.folder)
        self.pid = starting.start(self.on_host, base64.b64decode(options.program), options.spec, options.inputs)
        self.meanwhile(self)

    def _shell(self, command):
        return subprocess.run(
            command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
        ).stdout
