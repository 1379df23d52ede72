"""Plan a campaign for all hosts, print the plan, and create or resume the run."""

from __future__ import annotations

import time
from contextlib import nullcontext
from dataclasses import dataclass, field

from ansible.release import __version__ as ansible_version

from ansible_collections.ssd.lab.plugins.module_utils.schema.codec import decode
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.schema.inspection import Contact, Rig
from ansible_collections.ssd.lab.plugins.module_utils.schema.spec import derive_seed
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis import foresight
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible import action
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, LabAction, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import datasheet, inventory
from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb import settings
from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb.live import Outage
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import (
    checks,
    expand,
    growth,
    interruptions,
    names,
    resume,
    text,
)
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.loading import LoadedCampaign, load
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.plan import Plan
from ansible_collections.ssd.lab.plugins.plugin_utils.run import activity, closing, listing
from ansible_collections.ssd.lab.plugins.plugin_utils.run.activity import PlaybookNote
from ansible_collections.ssd.lab.plugins.plugin_utils.run.folder import RunFolder
from ansible_collections.ssd.lab.plugins.plugin_utils.run.manifest import Judgement, Manifest
from ansible_collections.ssd.lab.plugins.plugin_utils.validation import yaml_file


@dataclass
class FoundHosts:
    """What the role found on the hosts, by host.

    A host is `new` to the run or `resumed`, or else `lost` says why it is out of reach.
    A resumed host on which the run is `growing` has been inspected again, with only its further devices.
    """

    new: dict[str, Rig] = field(default_factory=dict)
    resumed: dict[str, Contact] = field(default_factory=dict)
    growing: dict[str, Rig] = field(default_factory=dict)
    lost: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_results(cls, hosts: list[TaskResult]) -> FoundHosts:
        """Sort the items of the option `found`."""
        found = cls()
        for one in hosts:
            host, contact, rig = one["host"], one["contact"], one["rig"]
            if lost := next((result["lost"] for result in (contact, *one["clients"]) if "lost" in result), None):
                found.lost[host] = lost
                continue
            clients = {result["item"]: result["rig"] for result in one["clients"] if "rig" in result}
            for name, facts in {host: rig, **clients}.items():
                _check_ready(name, facts, one["driver_on_trial"])
            if "platform" in contact:
                found.resumed[host] = decode(Contact, contact)
                if "devices" in rig:
                    found.growing[host] = decode(Rig, {**rig, "clients": clients})
            elif rig.get("devices"):
                found.new[host] = decode(Rig, {**rig, "clients": clients})
        return found


def _check_ready(host: str, rig: TaskResult, own_trial: str | None) -> None:
    if rig.get("changes") and "devices" not in rig:
        raise LabError(f"host {host} lacks tools that the plan needs, and check mode does not install them")
    if left := ", ".join(sorted(set(rig.get("drivers_on_trial", [])) - {own_trial})):
        raise LabError(f"host {host} still has the driver {left} of an earlier run; run the playbook ssd.lab.restore")


class ActionModule(LabAction):
    RUNS_IN_CHECK_MODE = True
    _requires_connection = False
    _database_error: LabError | None = None

    def act(self, arguments: Arguments) -> TaskResult:
        loaded, found = load(arguments["campaign"]), FoundHosts.from_results(arguments["found"])
        if not found.new and not found.resumed and found.lost:
            raise LabError("\n".join(found.lost.values()))
        run = names.run_folder(arguments["results_dir"], self.own_run_id(), loaded.campaign.name)
        starts = arguments["start"] and not self._task.check_mode
        plan = (self._resume if run.manifest_path.exists() else self._create)(run, loaded, found, starts=starts)
        if starts:
            activity.begin(run, self._describe_playbook(plan))
            action.watch_run(run)
            plan.record_skips()
        if self._database_error and starts:
            outage = Outage(run, self.warn)
            outage.end()
            outage.note(self._database_error)
        elif self._database_error:
            self.warn(f"{self._database_error}. The results would be kept in the run's folder, to be published later.")
        elif starts:
            Outage(run, self.warn).end()
        self.say(f"\n{closing.RESULTS_GO_TO}{run.path}" if starts else "\nThis is only the plan: nothing was touched.")
        if found.lost and not starts:
            raise LabError(f"the plan lacks {', '.join(found.lost)}")
        return {
            "changed": starts and bool(plan.tests),
            "started": starts,
            "run_id": run.path.name,
            "results_dir": str(run.path.parent),
            "run_dir": str(run.path) if starts else "",
            "new_hosts": list(found.new) if starts else [],
            "resumed_hosts": list(found.resumed) if starts else [],
            "work": plan.work_by_host() if starts else {},
        }

    def _create(self, run: RunFolder, loaded: LoadedCampaign, found: FoundHosts, *, starts: bool) -> Plan:
        manifest = expand.build_manifest(loaded, found.new, run.path.name, ansible_version)
        manifest.missing, manifest.tags, manifest.slices = found.lost, self._tags(), self.slices
        if manifest.is_slice:
            manifest.slice_of = self.arguments["run_id"]
            manifest.seed = derive_seed(self.arguments["run_id"]) if loaded.campaign.seed is None else manifest.seed
        listing.place_last(manifest, listing.list_dates(run.path.parent))
        self._note_expectations(run, manifest, loaded, list(found.new))
        self._check_influxdb(manifest)
        plan = Plan.checked(run, manifest, list(found.new), self.say)
        wiring = self._check_interruptions(plan, found)
        if loaded.campaign.gates and not (manifest.is_slice or manifest.left_out or manifest.missing):
            checks.check_run_gates(manifest, loaded.campaign.gates, plan.loads())
        self.say(self._describe(plan, wiring))
        if starts:
            plan.create(loaded, self.process)
        return plan

    def _resume(self, run: RunFolder, loaded: LoadedCampaign, found: FoundHosts, *, starts: bool) -> Plan:
        with run.editing() if starts else nullcontext(run.manifest()) as manifest:
            resume.check_free(run, manifest)
            resume.check_drives(manifest, found.resumed)
            entries = {host: inventory.entries(self.host_variable(host, "lab_devices"), host) for host in found.resumed}
            has_grown = growth.grow(run, manifest, loaded, found.growing)
            own = resume.follow_moves(manifest, run, loaded, entries)
            manifest.changes += resume.host_changes(manifest, found.resumed, expand.versions(ansible_version))
            expand.add_hosts(manifest, own, {host: found.new[host] for host in found.new if host not in manifest.hosts})
            if (given := self._tags()) and given != manifest.tags:
                self.warn("lab_tags has changed. A run keeps the tags that it began with.")
            hosts = [*found.resumed, *found.new]
            back = {*hosts, *(client for host in hosts for client in manifest.clients_of(host))}
            manifest.missing = {host: why for host, why in manifest.missing.items() if host not in back} | found.lost
            self._note_expectations(run, manifest, loaded, hosts)
            resume.check_claims(manifest)
            self._check_influxdb(manifest)
            plan = Plan.checked(run, manifest, hosts, self.say)
            wiring = self._check_interruptions(plan, found)
            self.say(f"Resuming the run {manifest.run_id}\n{self._describe(plan, wiring)}")
            if starts:
                resume.take_over(plan, self.process)
            if starts and has_grown:
                growth.keep(run, manifest)
        return plan

    def _tags(self) -> dict[str, str]:
        return settings.parse_tags(self.variable("lab_tags") or {}, self.host_name)

    def _describe(self, plan: Plan, wiring: interruptions.Wiring) -> str:
        blocks = (
            text.describe(plan, erases=self.arguments["erases"]),
            "\n".join(interruptions.describe(plan, wiring)),
            "" if plan.manifest.is_slice else "\n".join(foresight.warn_of_gates(plan)),
        )
        return "\n\n".join(filter(None, blocks))

    def _check_interruptions(self, plan: Plan, found: FoundHosts) -> interruptions.Wiring:
        """A switch is held against those of all hosts, since --limit may leave out the one that it really feeds."""
        wiring = interruptions.Wiring()
        if interruptions.cuts_power(plan):
            connections = {host: self.host_variable(host, "ansible_connection", "ssh") for host in plan.hosts}
            given = {host: self.host_variable(host, "lab_power_switch") for host in self.variables["groups"]["all"]}
            wiring = interruptions.Wiring(
                {host: self.switches(host) for host in given},
                {host: rig.machine for host, rig in found.new.items()},
                frozenset(host for host, name in connections.items() if name.rpartition(".")[2] != "ssh"),
                {host: inventory.parse_host_switch(value, host).cut for host, value in given.items() if value},
            )
        interruptions.check(plan, wiring)
        return wiring

    def _describe_playbook(self, plan: Plan) -> PlaybookNote:
        sources = list(self.variables.get("ansible_inventory_sources", []))
        limit = self.variables.get("ansible_limit") or None
        return PlaybookNote(process=self.process, time=time.time(), inventories=sources, hosts=plan.hosts, limit=limit)

    def _list_left_out(self, manifest: Manifest) -> list[str]:
        """Return the hosts with devices that --limit has kept out of the run."""
        hostvars, known = self.variables["hostvars"], {*manifest.hosts, *manifest.missing}
        others = (host for host in self.variables["groups"]["all"] if host not in known)
        return [host for host in others if "lab_devices" in hostvars[host]]

    def _has_incumbent(self, host: str, loaded: LoadedCampaign) -> bool:
        entries = inventory.entries(self.host_variable(host, "lab_devices"), host) if loaded.campaign.incumbent else []
        return any(loaded.campaign.is_incumbent(host, entry.name) for entry in entries)

    def _note_expectations(self, run: RunFolder, manifest: Manifest, loaded: LoadedCampaign, hosts: list[str]) -> None:
        """Put the gates, limits, baseline and datasheet figures in the manifest.

        These may change when a run is resumed.
        """
        claims = {host: inventory.parse_datasheets(self.host_variable(host, "lab_devices"), host) for host in hosts}
        manifest.changes += resume.describe_new_gates(manifest, loaded.campaign.gates, claims)
        manifest.claims |= claims
        free = {name: getattr(loaded.campaign, name) for name in resume.FREE_TO_CHANGE}
        manifest.campaign = manifest.campaign.model_copy(update=free)
        given = yaml_file.spelling(self.variable("lab_baseline", manifest.baseline))
        if manifest.is_slice:  # Its baseline is looked for where the slices are merged.
            manifest.baseline = str(given or "") or None
        else:
            manifest.baseline = listing.find_baseline(str(given or ""), run, loaded.campaign.gates)
        manifest.left_out = self._list_left_out(manifest)
        manifest.left_out_incumbents = [host for host in manifest.left_out if self._has_incumbent(host, loaded)]
        # The levels stay, since the runs that they come from may be gone when the gates are judged again.
        manifest.take_judgement(Judgement(levels=manifest.levels))
        manifest.rivals = datasheet.rivals(self.variable("lab_rivals"), self.host_name)

    def _check_influxdb(self, manifest: Manifest) -> None:
        """Check that the database will take the run.

        A run that has results already is never kept waiting by the database.
        """
        if database := self.influxdb():
            from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb import publish  # noqa: PLC0415 - slow

            doubt = None
            try:
                if doubt := publish.check(database, manifest, retries=2 if database.required else 0):
                    self.warn(doubt)
                elif not manifest.playbooks:
                    listing.place_last(manifest, publish.list_dates(database))
            except LabError as error:
                if database.required and not manifest.playbooks:
                    raise LabError(f"{error}; with `required: false` in lab_influxdb, the run starts anyway") from None
                self._database_error = error
            if (doubt or self._database_error) and listing.rolling_count(manifest.baseline or ""):
                self.warn("The gates with a rolling baseline will not pass unless InfluxDB can be read by then.")
            manifest.influxdb = manifest.influxdb or database.destination()
