"""Going on with a run that has results already, finding the runs that are unfinished, and ending one early."""

from __future__ import annotations

import shlex
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from ...module_utils.schema import display
from ...module_utils.schema.devices import Entry
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.inspection import Contact
from ..campaign.gates import Gate
from ..results import recording
from ..run import activity, closing, differences, listing, migrations, playbook_process
from ..run.folder import RunFolder
from ..run.manifest import GATES_CHANGED, Manifest
from .growth import Growth
from .loading import LoadedCampaign
from .plan import Plan

# The keys of a campaign that shape no measurement.
FREE_TO_CHANGE = ("description", "gates", "max_time", "max_written")

POLL_S = 0.5


def check_same(
    run: RunFolder, loaded: LoadedCampaign, entries: Mapping[str, list[Entry]], clients: Mapping[str, list[str]]
) -> dict[str, list[str]]:
    """Refuse any change but growth. Return the hosts on which the run grows, each with its further devices.

    `entries` and `clients` are the inventory's, of the hosts in this playbook.
    """
    manifest = run.manifest()
    check_free(run, manifest)
    growth, parts, growing = Growth(manifest, loaded), manifest.parts(), {}
    found = list(_campaign_changes(manifest, loaded, growth))
    for host in (host for host in manifest.hosts if host in entries):
        before = {one.name: one.entry for one in parts[host].devices if not one.members}
        further = [entry.name for entry in entries[host] if entry.name not in before]
        is_whole = len(entries[host]) - len(further) == len(before)
        now = [entry for entry in entries[host] if entry.name in before or not is_whole]
        found += _device_changes(host, list(before.values()), now)
        if further or growth.has_grown:
            growing[host] = further
        if planned := parts[host].clients_of(host):
            found += differences.between(planned, clients.get(host), f"{host}: lab_share.clients")
    _refuse(manifest, found)
    return growing


def check_own_hosts(manifest: Manifest, hosts: Iterable[str]) -> None:
    """Refuse further hosts for a slice that is named by its own id. They are likely to be those of other slices."""
    if others := [host for host in hosts if host not in manifest.hosts and host not in manifest.missing]:
        own = ",".join([*manifest.hosts, *manifest.absent()])
        raise LabError(
            f"the slice {manifest.run_id} does not have the host {others[0]}; "
            f"resume it with --limit {shlex.quote(own)}. "
            f"To give it further hosts, name the whole run, {manifest.slice_of}, and set lab_slices."
        )


def follow_moves(
    manifest: Manifest, run: RunFolder, loaded: LoadedCampaign, entries: Mapping[str, list[Entry]]
) -> LoadedCampaign:
    """Note where the files lie now of which the run has no copy, and return the campaign as the run has it.

    `check_same` has found that they hold what they held. Call this within `run.editing`.
    """
    manifest.campaign = manifest.campaign.model_copy(update={"drivers": loaded.campaign.drivers})
    drivers = {(host, entry.name): entry.driver for host, own in entries.items() for entry in own}
    for device in manifest.devices:
        device.entry = replace(device.entry, driver=drivers.get((device.host, device.name), device.entry.driver))
    if manifest.baseline and (baseline := Path(manifest.baseline)).is_absolute() and not baseline.exists():
        beside = run.path.with_name(baseline.name)
        manifest.baseline = str(beside if beside.exists() else baseline)
    return LoadedCampaign(loaded.source, manifest.campaign.resolved(), manifest.job_templates)


def take_over(plan: Plan, process: str) -> None:
    """Make the run that of `process`, and give its unsuccessful tests another attempt.

    Call this within `run.editing`.
    """
    manifest = plan.manifest
    manifest.hand_to(process)
    manifest.stopped = None
    plan.run.stop_path.unlink(missing_ok=True)
    recording.renew_tests(plan.run, manifest, [test.record.id for test in plan.tests])
    # A new attempt is as the plan has described it, which differs from the last if that had no stored steps.
    planned = {(test.record.id, test.record.attempt): test.record for test in plan.tests}
    manifest.tests = [planned.get((test.id, test.attempt), test) for test in manifest.tests]
    plan.store_steps()
    if plan.tests:
        _withdraw_verdict(plan.run)
        _outdate_merged_run(plan.run, manifest)


def _withdraw_verdict(run: RunFolder) -> None:
    for name in ("report.html", "junit.xml", "summary.md"):
        (run.path / name).unlink(missing_ok=True)


def _outdate_merged_run(run: RunFolder, manifest: Manifest) -> None:
    """A run that was merged from this slice, and lies beside it, lacks what the slice is about to measure."""
    whole = RunFolder.at(run.path.parent, manifest.slice_of or "")
    if not (manifest.slice_of and whole.manifest_path.exists()):
        return
    if manifest.nonce in (part.nonce for part in whole.manifest().merged_from):
        with whole.editing() as merged:
            merged.missing[manifest.run_id] = f"what {manifest.run_id} has measured since the merge; merge it again"
        _withdraw_verdict(whole)


def check_drives(manifest: Manifest, contacts: Mapping[str, Contact]) -> None:
    """`contacts` is what the module `identify` found on each host."""
    found: list[str] = []
    for device in manifest.devices:
        if device.host in contacts and (now := contacts[device.host].devices.get(device.name)):
            present = device.model_copy(
                update={"found": migrations.drive_as_recorded(now.found, device.found), "key": now.key}
            )
            old, new = map(differences.comparable_drive, (device, present))
            found += differences.between(old, new, f"{device.name} on {device.host}: ")
    _refuse(manifest, found)


def check_claims(manifest: Manifest) -> None:
    """Refuse a claim of protection that came after power cuts in which the drive was free to lose writes."""
    for test in (test for test in manifest.tests if manifest.claims_protection(test.host, test.device)):
        if test.status == "ok" and test.integrity and any(one.promise == "flushed" for one in test.integrity.cycles):
            _refuse(manifest, [f"{test.host}: {test.device} had its power cut without claimed.power_loss_protection"])


def host_changes(manifest: Manifest, contacts: Mapping[str, Contact], versions: dict[str, str]) -> list[str]:
    """List the changes that are no reason to refuse, and yet shape the results that are still to come."""
    found = list(differences.between(manifest.versions, versions, "the version of "))
    for host, contact in contacts.items():
        now = {**contact.platform, "fio": contact.fio, "memory_bytes": None}
        # The memory that a kernel reports differs a little from boot to boot.
        before = {**differences.comparable_host(manifest.hosts[host]), "memory_bytes": None}
        found += differences.between(before, now, f"{host}: ")
    news = (line for line in found if not any(known.endswith(line) for known in manifest.changes))
    return [f"Since {datetime.now(UTC):%Y-%m-%d %H:%M UTC}, {line}" for line in news]


def describe_new_gates(manifest: Manifest, gates: list[Gate], claims: Mapping[str, object]) -> list[str]:
    """Say so if a run that has a verdict is to be judged by other gates, or by other claims of some hosts."""
    has_its_gates = [one.model_dump() for one in gates] == [one.model_dump() for one in manifest.campaign.gates]
    has_its_claims = all(own == manifest.claims.get(host, own) for host, own in claims.items())
    if not manifest.gates or (has_its_gates and has_its_claims):
        return []
    return [f"{GATES_CHANGED} on {datetime.now(UTC):%Y-%m-%d %H:%M UTC}. The verdict had been: {manifest.verdict}."]


def check_free(run: RunFolder, manifest: Manifest) -> None:
    """Refuse a run whose playbook is still alive. One of another controller is watched until that shows."""
    if manifest.merged_from:
        raise LabError(f"run {manifest.run_id} was merged from others; resume or stop those, and merge them again")
    if not manifest.playbooks:
        return
    last = manifest.playbooks[-1]

    def look() -> tuple[float, float] | None:
        sign = None if playbook_process.is_of_this_controller(last) else activity.find_last_sign(run, last)
        return None if sign is None else (sign, time.time() - sign)

    if playbook_process.living_pid(last) or activity.shows_life(look, activity.SILENCE_S):
        raise LabError(f"run {manifest.run_id} is under way in {playbook_process.describe(last)}")


def unfinished(results_dir: str) -> Iterator[tuple[RunFolder, Manifest]]:
    """Runs that were neither finished nor stopped. A folder that cannot be read is none of them."""
    for path in sorted(Path(results_dir).expanduser().glob("*/manifest.json")):
        run = RunFolder(path.parent.absolute())
        try:
            if listing.may_be_running(run) and (manifest := run.manifest()).status == "running":
                yield run, manifest
        except (LabError, OSError, ValueError, KeyError, TypeError):
            continue


def describe_unfinished(results_dir: str, entries: Mapping[str, list[Entry]]) -> Iterator[str]:
    """Describe each unfinished run that still has work for any of these devices."""
    for run, manifest in unfinished(results_dir):
        waiting = {(test.host, one.name) for test in manifest.tests if not test.is_final for one in test.prepared}
        shared = [
            f"{device.name} on {device.host}"
            for device in manifest.devices
            if (device.host, device.name) in waiting and any(map(device.entry.is_same, entries.get(device.host, [])))
        ]
        if shared:
            yield (
                f"The run {manifest.run_id} is unfinished on {', '.join(shared)}. With the same inventory,\n"
                f"  resume it:  {closing.command(run, 'review')}\n  or end it:  {closing.command(run, 'stop')}"
            )


def _device_changes(host: str, before: list[Entry], now: list[Entry]) -> Iterator[str]:
    old, new = ({entry.name: differences.comparable_entry(entry) for entry in entries} for entries in (before, now))
    yield from differences.between(sorted(old), sorted(new), f"{host}: lab_devices")
    for name in (name for name in old if name in new):
        yield from differences.between(old[name], new[name], f"{host}: {name}")


def _campaign_changes(manifest: Manifest, loaded: LoadedCampaign, growth: Growth) -> Iterator[str]:
    old, new = growth.compared
    free = list(FREE_TO_CHANGE)
    # A campaign without a `name` is named after its file.
    if (old["name"], new["name"]) == (Path(manifest.campaign_source).stem, Path(loaded.source).stem):
        free.append("name")
    for one in (old, new):
        one.update(dict.fromkeys(free), seed=manifest.seed if one["seed"] is None else one["seed"])
    yield from differences.between(old, new, "the campaign's ")
    if loaded.original:
        yield from _lost_packages(manifest, loaded)


def _lost_packages(manifest: Manifest, loaded: LoadedCampaign) -> Iterator[str]:
    """A run's folder has no copy of a driver's packages, so those that it still needs must be where they were."""
    needed = {test.driver for test in manifest.tests if not test.has_succeeded}
    for driver in (driver for driver in loaded.campaign.drivers if driver.name in needed):
        try:
            driver.located(Path())
        except ValueError as error:
            yield f"the driver {driver.name}: {error}; if it was moved, set lab_campaign to the campaign's own file"


def _refuse(manifest: Manifest, found: list[str]) -> None:
    if found := list(dict.fromkeys(found)):
        heading = f"run {manifest.run_id} cannot be resumed; put back what has changed, or use another lab_run_id:"
        raise LabError(display.listing(heading, found))


def only_unfinished(results_dir: str) -> RunFolder:
    runs = [run for run, _ in unfinished(results_dir)]
    if len(runs) != 1:
        names = ", ".join(run.path.name for run in runs)
        found = f"several unfinished runs ({names})" if runs else "no unfinished run"
        raise LabError(f"{results_dir} has {found}; name the one to stop, for the playbook with lab_run_id")
    return runs[0]


def stop(run: RunFolder, process: str, say: Callable[[str], None]) -> Manifest:
    """Tell the run's playbook to stop, wait for it to end, and make the run that of `process`."""
    if (manifest := run.manifest()).merged_from:
        check_free(run, manifest)
    with run.editing() as manifest:
        if manifest.status == "running":
            manifest.stopped = datetime.now(UTC)
            run.stop_path.touch()
    last = manifest.playbooks[-1]
    if last != process and activity.is_at_work(run, last):
        say(f"Waiting for {playbook_process.describe(last)} to end. An erase that is under way is finished first.")
    while last != process and activity.is_at_work(run, last):
        time.sleep(POLL_S)
    with run.editing() as manifest:
        check_free(run, manifest)
        manifest.playbooks.append(process)
        manifest.missing = {host: manifest.missing[host] for host in manifest.absent()}
    return manifest
