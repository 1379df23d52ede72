"""From a campaign and what was found on the hosts to a manifest."""

from __future__ import annotations

import platform
import secrets
from collections.abc import Mapping
from datetime import UTC, datetime

from ...module_utils.disks.fingerprint import DRIVER_DEPENDENT
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.inspection import Rig
from .. import collection
from ..runs import differences
from ..runs.manifest import DeviceRecord, HostRecord, Manifest, Repeat
from ..traces import facts as trace_facts
from ..traces.facts import TraceFacts
from ..validation.models import unknown
from .expanding import Expansion
from .loading import Loaded

Rigs = Mapping[str, Rig]


def plan(loaded: Loaded, rigs: Rigs, run_id: str, ansible_version: str) -> Manifest:
    """`rigs` is what the `rig` role found on each host, with the same for its `clients`."""
    campaign = loaded.campaign
    manifest = Manifest(
        run_id=run_id,
        nonce=secrets.token_hex(4),
        created=datetime.now(UTC),
        seed=secrets.randbits(31) if campaign.seed is None else campaign.seed,
        versions=versions(ansible_version),
        campaign_source=loaded.source,
        campaign=campaign,
        job_templates=loaded.templates,
        traces=_scan_traces(loaded),
    )
    add_hosts(manifest, loaded, rigs)
    if not manifest.tests:
        raise LabError(f"{loaded.source}: no test selects a device of the hosts in this run")
    if original := loaded.original:
        conditions = {test.id: test.all_conditions for test in original.tests if test.started}
        found = differences.of_runs(original, manifest)
        manifest.repeat_of = Repeat(run_id=original.run_id, differences=found, conditions=conditions)
    return manifest


def add_hosts(manifest: Manifest, loaded: Loaded, rigs: Rigs) -> None:
    _refuse_shared_devices(rigs)
    for host, rig in rigs.items():
        clients = {name: HostRecord.of(one) for name, one in rig.clients.items()}
        manifest.hosts[host] = HostRecord.of(rig)
        manifest.clients.update(clients)
        devices = [DeviceRecord(host=host, name=name, **vars(one)) for name, one in rig.devices.items()]
        if loaded.campaign.drivers:
            for device in devices:
                marks = device.fingerprint.items()
                device.fingerprint = {name: mark for name, mark in marks if name not in DRIVER_DEPENDENT}
        expansion = Expansion(loaded, host, {**clients, host: manifest.hosts[host]}, list(clients), devices)
        manifest.tests += expansion.tests()
        manifest.devices += [*devices, *expansion.volumes.values()]
    manifest.shortened = any(test.shortened for test in manifest.tests)


def versions(ansible_version: str) -> dict[str, str]:
    return {"ssdlab": collection.VERSION, "ansible_core": ansible_version, "python": platform.python_version()}


def check_selections(loaded: Loaded, device_names: set[str]) -> None:
    for item, test in enumerate(loaded.campaign.tests):
        for name in test.devices or []:
            if name not in device_names:
                problem = unknown("device", name, sorted(device_names))
                raise LabError(f"{loaded.source}: tests[{item}].devices: {problem}")


def _refuse_shared_devices(rigs: Rigs) -> None:
    """Hosts are tested side by side, so two names for one machine would erase a drive in the middle of a test."""
    owners: dict[str, tuple[str, str]] = {}
    for host, rig in rigs.items():
        for name, place in rig.places.items():
            other_host, other_name = owners.setdefault(place, (host, name))
            if other_host != host:
                raise LabError(
                    f"hosts {other_host} and {host} are one machine, and their devices {other_name!r} and {name!r} "
                    f"are one drive, {rig.devices[name].found.path}; list it on one host only"
                )


def _scan_traces(loaded: Loaded) -> dict[str, TraceFacts]:
    if loaded.original:
        return loaded.original.traces
    listed = [one for test in loaded.campaign.tests for one in test.trace_files()]
    files = {one.file: one for one in listed}
    try:
        for one in listed:
            if one != files[one.file]:
                raise LabError(f"{one.file} is read in two ways; name a link to it for one of them")
        return {path: trace_facts.scan(one) for path, one in files.items()}
    except LabError as error:
        raise LabError(f"{loaded.source}: trace {error}") from None
