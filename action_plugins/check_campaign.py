"""Validate a campaign before any host is contacted."""

from __future__ import annotations

from ansible import constants

from ansible_collections.ssd.lab.plugins.module_utils.schema.devices import Entry
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible import runner_job
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible.action import Arguments, LabAction, TaskResult
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import datasheet, inventory, variables
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import checks, expand, names, resume
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.loading import load
from ansible_collections.ssd.lab.plugins.plugin_utils.validation import yaml_file

# One run has one of each, so hosts cannot differ in them.
_RUN_WIDE = (
    *("lab_campaign", "lab_run_id", "lab_results_dir", "lab_slices"),
    *("lab_influxdb", "lab_rivals", "lab_baseline", "lab_tags"),
)


class ActionModule(LabAction):
    RUNS_IN_CHECK_MODE = True
    _requires_connection = False

    def act(self, arguments: Arguments) -> TaskResult:
        loaded = load(arguments["campaign"])
        playing = self.variables["ansible_play_hosts_all"]
        self._check_variables(playing)
        if not (entries := self._entries(playing)):
            raise LabError(f"no host has lab_devices; list the devices to test on {playing[0]} in the inventory")
        datasheet.rivals(self.variable("lab_rivals"), self.host_name)
        # With --limit, a test may well select a device of a host that is left out.
        known = self.variables["groups"]["all"]
        selects = loaded.campaign.gates or any(test.devices for test in loaded.campaign.tests)
        listed = self._entries(known) if selects else entries
        # A slice of an inventory may lack what the campaign names.
        if self.slices == 1:
            expand.check_selections(loaded, {entry.name for own in listed.values() for entry in own})
        has_clients = any(test.driven_from() for test in loaded.campaign.tests)
        shares = {host: self.host_variable(host, "lab_share") for host in entries if has_clients}
        volumes = expand.find_volume_needs(loaded, entries, shares, known)
        in_use = {*entries, *(client for needs in volumes.values() for client in needs["clients"])}
        if idle := [host for host in playing if host not in in_use]:
            self.say(f"Left out, for having no lab_devices: {', '.join(idle)}")
        run = names.run_folder(arguments["results_dir"], self.own_run_id(), loaded.campaign.name)
        if warning := runner_job.check_results_last(run.path.parent, self.variables, self.influxdb()):
            self.warn(warning)
        resumed, growing, has_new_gates = {}, {}, True
        if run.manifest_path.exists():
            clients = {host: needs["clients"] for host, needs in volumes.items()}
            growing = resume.check_same(run, loaded, entries, clients)
            manifest = run.manifest()
            if manifest.is_slice and arguments["run_id"] == manifest.run_id:
                resume.check_own_hosts(manifest, entries)
            resumed = {host: rig.fio.path for host, rig in manifest.hosts.items()}
            has_new_gates = loaded.campaign.gates != manifest.campaign.gates
        else:
            self._name_unfinished(arguments, entries)
        # A run goes on from its stored steps, so the campaign is compiled only for gates and hosts that are new to it.
        if has_new_gates:
            checks.check_campaign_gates(loaded, listed if self.slices == 1 else None)
        poll_interval_s = constants.config.get_config_value("DEFAULT_INTERNAL_POLL_INTERVAL")
        for warning in checks.warn_of_ansible_settings(len(entries), self.variables["ansible_forks"], poll_interval_s):
            self.warn(warning)
        return {
            "changed": False,
            "engines": checks.needed_engines(loaded),
            "jobs_to_check": checks.sample_jobs(loaded) if growing or entries.keys() - resumed.keys() else {},
            "drivers": checks.needed_drivers(loaded),
            "hosts_with_drivers": [host for host, own in entries.items() if any(entry.driver for entry in own)],
            "hosts_with_switches": [host for host in entries if self.switches(host)],
            "volumes": volumes,
            "resumed": resumed,
            "growing": growing,
            "run_id": run.path.name,
        }

    def _check_variables(self, playing: list[str]) -> None:
        for host in playing:
            variables.check_names(self.variables["hostvars"][host], host)
            self._check_timeout(host)
        for name in _RUN_WIDE:
            values = {host: self.host_variable(host, name) for host in playing}
            if other := next((host for host in playing if values[host] != values[playing[0]]), None):
                raise LabError(f"hosts {playing[0]} and {other} differ in {name}; set it once, for the group all")

    def _check_timeout(self, host: str) -> None:
        """This number goes to Ansible's own module `reboot`, which gets it as Ansible read it."""
        name = "lab_reboot_timeout_s"
        if (typed := self.host_variable(host, name)) != (read := self.variables["hostvars"][host].get(name)):
            raise LabError(
                f"host {host}: {name}: Ansible reads {yaml_file.spelling(typed)} as {read}; write the seconds plainly"
            )

    def _entries(self, hosts: list[str]) -> dict[str, list[Entry]]:
        listed = {host: self.host_variable(host, "lab_devices") for host in hosts}
        return {host: inventory.entries(items, host) for host, items in listed.items() if items}

    def _name_unfinished(self, arguments: Arguments, entries: dict[str, list[Entry]]) -> None:
        """Name the unfinished runs on these devices, and refuse to start beside them unless an id was given.

        Whoever gives a new id means a new run.
        """
        if unfinished := "\n".join(resume.describe_unfinished(arguments["results_dir"], entries)):
            if arguments["start"] and not arguments["run_id"] and not self._task.check_mode:
                raise LabError(f"{unfinished}\nTo leave it as it is and start another, give that one a lab_run_id.")
            self.say(unfinished)
