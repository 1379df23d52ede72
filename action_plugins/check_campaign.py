"""Validate a campaign before any host is contacted."""

from __future__ import annotations

from ansible_collections.ssd.lab.plugins.action.base import Arguments, LabAction, Result, plain
from ansible_collections.ssd.lab.plugins.module_utils.lab_error import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.campaigns.load import load
from ansible_collections.ssd.lab.plugins.plugin_utils.inputs import inventory
from ansible_collections.ssd.lab.plugins.plugin_utils.planning import planner, trials

# One run has one of each, so hosts cannot differ in them.
_RUN_WIDE = ("lab_campaign", "lab_run_id", "lab_results_dir", "lab_influxdb")


class ActionModule(LabAction):
    OPTIONS = {"campaign": {"type": "str", "required": True}}
    RUNS_IN_CHECK_MODE = True
    _requires_connection = False

    def act(self, arguments: Arguments) -> Result:
        loaded = load(arguments["campaign"])
        hostvars, playing = self.variables["hostvars"], self.variables["ansible_play_hosts_all"]
        for name in _RUN_WIDE:
            values = {host: plain(hostvars[host].get(name)) for host in playing}
            if other := next((host for host in playing if values[host] != values[playing[0]]), None):
                raise LabError(f"hosts {playing[0]} and {other} differ in {name}; set it once, for the group all")
        if not any(hostvars[host].get("lab_devices") for host in playing):
            raise LabError(f"no host has lab_devices; list the devices to test on {playing[0]} in the inventory")
        # With --limit, a test may well select a device of a host that is left out.
        selects = any(test.devices for test in loaded.campaign.tests)
        hosts = self.variables["groups"]["all"] if selects else playing
        listed = {host: plain(hostvars[host].get("lab_devices")) for host in hosts}
        entries = [(host, entry) for host, items in listed.items() if items for entry in inventory.entries(items, host)]
        planner.check_selections(loaded, {entry.name for _, entry in entries})
        needs = {"engines": trials.engines(loaded), "trials": trials.jobs(loaded), "drivers": trials.drivers(loaded)}
        return {"changed": False, **needs, "hosts_with_drivers": [host for host, entry in entries if entry.driver]}
