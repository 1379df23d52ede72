"""From a campaign and what was found on the hosts to a manifest, with the tests and volumes of each host."""

from __future__ import annotations

import itertools
import math
import platform
import secrets
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, TypedDict

from ...module_utils.disks.guard import DRIVER_DEPENDENT
from ...module_utils.preparation import erasing
from ...module_utils.schema import display, layout
from ...module_utils.schema.devices import Device, Entry
from ...module_utils.schema.erasure import NONE
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.inspection import Rig
from ...module_utils.schema.layout import SMALLEST_CAPACITY
from ...module_utils.schema.survey import EraseMethod, Sectors, Shape, Survey
from ...module_utils.schema.volumes import JBOD, STRIPE, Design
from .. import collection
from ..campaign import variables
from ..campaign.model import FormatItem
from ..methods.base import Method
from ..methods.filesystem import FileSystemItem
from ..methods.integrity import INTEGRITY
from ..methods.settings import VolumeItem
from ..methods.storagereview import LOCAL, REMOTE
from ..run import differences
from ..run.manifest import DeviceRecord, HostRecord, Manifest, RepeatedRun
from ..run.test_record import Generator, Member, TestRecord, VolumeRecord
from ..traces import reading
from ..traces.reading import TraceFacts
from ..validation.models import first_mistake, unknown
from . import names
from .compile import PlannedCase
from .loading import LoadedCampaign

_FILESYSTEMS = {"linux": ("ext4", "xfs"), "windows": ("ntfs",)}
_LOCAL_GENERATORS = 2
_MOST_FILLED = 0.97
# A file system keeps some of a single drive for itself: a share of it, a journal, and something for each file.
_USABLE_SHARE = 0.95
_JOURNAL_BYTES, _JOURNAL_SHARE, _INODE_BYTES = 160 * 2**20, 0.3, 1024
_LEAST_FOR = {"ext4": 16 * 2**20, "xfs": 300 * 2**20, "ntfs": 16 * 2**20}
_MOST_FOR_OWN_FILES = 0.75

Rigs = Mapping[str, Rig]


def member_names(test: Method, own: list[str]) -> list[str]:
    """Return the names of the volume's members. A host that has none of the selected devices gets an empty list."""
    present = [name for name in test.devices or own if name in own]
    if present and len(present) < len(test.devices or own):
        raise LabError(f"the volume needs {', '.join(test.devices or [])}, and the host has only {', '.join(present)}")
    return present


def plan_generators(
    test: Method, origin: str | None, host: str, rigs: Mapping[str, HostRecord], clients: list[str]
) -> list[Generator]:
    if REMOTE in test.driven_from() and not clients:
        raise LabError("it has no lab_share to name its clients; without clients, use `origins: [local]`")
    if origin == LOCAL:
        count = getattr(test, "generators", None) or len(clients) or _LOCAL_GENERATORS
        places = {f"{LOCAL}-{number + 1}": host for number in range(count)}
    else:
        places = {client: client for client in clients if origin}
    return [Generator(name=name, host=on, engine=rigs[on].fio.engines[test.engine]) for name, on in places.items()]


def plan_volume(
    item: VolumeItem, members: list[Member], devices: list[DeviceRecord], system: str, teams: list[int]
) -> VolumeRecord:
    """`teams` are the numbers of generators that are compared on it."""
    if item.layout == STRIPE and len(members) < 2:
        raise LabError("a stripe needs two devices or more")
    for device in devices:
        if device.found.kind == "file" and (item.layout == STRIPE or item.filesystem):
            raise LabError(f"{device.name} is a file, so it can only be in a `jbod` without a file system")
    filesystem = filesystem_on(system, item.filesystem)
    bare = Design(item.layout, len(members), 0, item.chunk)
    fewest = math.lcm(bare.disks, *teams)
    files = (item.files or fewest) if filesystem else 0
    if (files or bare.disks) % fewest:
        what = f"`files` must be a multiple of {fewest}" if filesystem else "give it a `file_size`"
        raise LabError(f"its disks and its generators cannot each have an equal part; {what}")
    size = (item.file_size or 0) // 4096 * 4096
    volume = VolumeRecord(
        design=Design(item.layout, len(members), 0, item.chunk, filesystem, files, size), members=members
    )
    volume.fit_to_members()
    if size * files > (room := volume.design.member_bytes * len(members)) * _MOST_FILLED:
        raise LabError(f"{files} files of {display.size(size)} do not fit in {display.size(room)}; lower `file_size`")
    if not volume.design.member_bytes:
        raise LabError("its members are smaller than one chunk")
    return volume


def plan_filesystem(item: FileSystemItem, drive: Member, system: str, case: PlannedCase) -> VolumeRecord:
    """Return a single drive's file system, with room for the files of the case's jobs beside its test file."""
    design = Design(JBOD, 1, 0, None, filesystem_on(system, item.type), 1, mkfs=item.mkfs_options(), mount=item.mount)
    volume = VolumeRecord(design=design, members=[drive], is_single=True)
    volume.fit_to_members()
    whole = volume.design.member_bytes
    if whole < (least := _LEAST_FOR[str(design.filesystem)]):
        raise LabError(f"{design.filesystem} needs {display.size(least)}, and the format holds {display.size(whole)}")
    usable = round(whole * _USABLE_SHARE - min(_JOURNAL_BYTES, whole * _JOURNAL_SHARE))
    if item.file_size and item.file_size > usable:
        wanted, most = display.size(item.file_size), display.size(usable)
        raise LabError(f"a test file of {wanted} does not fit; lower the `file_size` of the `filesystem` to {most}")
    most_room = usable - item.file_size if item.file_size else round(usable * _MOST_FOR_OWN_FILES)
    own_bytes, own_files = case.count_own_files(most_room)
    # The files of a job file are not cut, and may take nearly all.
    room = min(own_bytes, most_room if item.file_size else round(usable * _USABLE_SHARE))
    size = (
        item.file_size // 4096 * 4096
        if item.file_size
        else max(1, (usable - room - own_files * _INODE_BYTES) // 2**20) * 2**20
    )
    volume.design = replace(volume.design, file_size=size, room_for_files=room, other_files=own_files)
    return volume


def filesystem_on(system: str, wanted: str | None) -> str | None:
    if wanted not in (None, "auto", *_FILESYSTEMS[system]):
        raise LabError(f"{system.capitalize()} cannot make {wanted}; `filesystem: auto` suits both systems")
    return _FILESYSTEMS[system][0] if wanted == "auto" else wanted


def as_device(name: str, volume: VolumeRecord, members: list[DeviceRecord]) -> DeviceRecord:
    """Return a record of the volume as if it were one device. The runner puts the real targets in place of its path."""

    def joined(key: str) -> str | None:
        return "+".join(dict.fromkeys(filter(None, (getattr(one.found, key) for one in members)))) or None

    layout, places = volume.layout(), {member.found.cpus for member in members}
    on_files = volume.design.filesystem or any(member.found.kind == "file" for member in members)
    found = Device(
        kind="file" if on_files else "block",
        path="volume",
        capacity=layout.capacity,
        sector_size=layout.sector_size,
        model=volume.describe(),
        serial=joined("serial"),
        firmware=joined("firmware"),
        cpus=places.pop() if len(places) == 1 else None,
    )
    survey = Survey.fixed(Shape(layout.capacity, Sectors(layout.sector_size)), [])
    names = [member.name for member in members]
    return DeviceRecord(host=members[0].host, name=name, entry=Entry(name), found=found, survey=survey, members=names)


class VolumeNeeds(TypedDict):
    volumes: list[dict[str, object]]
    clients: list[str]


def find_volume_needs(
    loaded: LoadedCampaign, entries: Mapping[str, list[Entry]], shares: Mapping[str, object], known: Collection[str]
) -> dict[str, VolumeNeeds]:
    """Return the `volumes` and `clients` of each host that has any.

    `shares` is their `lab_share`, and `known` all hosts.
    """
    found: dict[str, VolumeNeeds] = {}
    servers: dict[str, str] = {}
    for host, own in entries.items():
        names = {entry.name for entry in own}
        tests = [test for test in loaded.campaign.tests if test.volume and names.intersection(test.devices or names)]
        is_shared = shares.get(host) and any(REMOTE in test.driven_from() for test in tests)
        clients = variables.parse_share(shares[host], host).clients if is_shared else []
        for client in clients:
            problems = {
                unknown("host", client, known): client not in known,
                f"{client} has devices to test itself, and one load would disturb the other": client in entries,
                f"{client} is a client of {servers.get(client)} too; take turns with --limit": client in servers,
            }
            if problem := first_mistake(problems):
                raise LabError(f"host {host}: lab_share.clients: {problem}")
            servers[client] = host
        volumes = [test.volume for test in tests if test.volume]
        drives = {entry.name for entry in own if not entry.file}
        for test in (test for test in loaded.campaign.tests if drives.intersection(test.devices or drives)):
            if test.filesystem:  # It takes the same tools as a volume of one drive.
                volumes.append(VolumeItem(layout="jbod", filesystem=test.filesystem.type, file_size=SMALLEST_CAPACITY))
        if volumes:
            found[host] = {"volumes": [volume.model_dump() for volume in volumes], "clients": clients}
    return found


def format_for(item: FormatItem, test: Method, survey: Survey) -> FormatItem:
    """Return the campaign's format, with the cache as the method would have it."""
    is_open = item.write_cache is None and survey.shape.write_cache is not None and not survey.no_cache
    return item.model_copy(update={"write_cache": test.preferred_write_cache()}) if is_open else item


class Expansion:
    """Turn a campaign's items into the tests of one host.

    `rigs` holds the host and its `clients`. `volumes` fills up as `tests` is read.
    """

    def __init__(
        self,
        loaded: LoadedCampaign,
        host: str,
        rigs: Mapping[str, HostRecord],
        clients: list[str],
        devices: list[DeviceRecord],
    ) -> None:
        self.volumes: dict[str, DeviceRecord] = {}
        self._loaded, self._host, self._rigs, self._clients = loaded, host, rigs, clients
        self._devices = {device.name: device for device in devices}
        self._system = str(rigs[host].platform["os"])
        self._numbers = itertools.count(1)
        self._used: set[str] = set()

    def tests(self) -> Iterator[TestRecord]:
        """Drivers change least often, since that can take a reboot. Tests on several devices at once come last."""
        campaign = self._loaded.campaign
        drivers = [driver.name for driver in campaign.drivers if driver.is_for(self._system)] or [None]
        if campaign.drivers and drivers == [None]:
            key = "a `windows` section" if self._system == "windows" else "a `module`"
            problem = f"no driver is for {self._system.capitalize()}; give one {key}"
            raise LabError(f"{self._loaded.source}: host {self._host}: {problem}")
        for driver in drivers:
            items = [pair for pair in enumerate(campaign.tests) if driver in (pair[1].drivers or drivers)]
            for name, (item, test) in itertools.product(self._devices, items):
                if not test.volume and not test.together:
                    yield from self._on_devices(driver, item, test, [name])
            for item, test in items:
                if test.volume:
                    yield from self._on_volume(driver, item, test, test.volume)
                elif test.together:
                    yield from self._on_devices(driver, item, test, list(self._devices))

    def _on_devices(self, driver: str | None, item: int, test: Method, devices: list[str]) -> Iterator[TestRecord]:
        for wanted, workload, repeat in self._cases(test):
            for name in (name for name in devices if self._selects(test, name)):
                prepared = self._prepare(name, test, wanted)
                volume = self._plan_filesystem(item, workload, prepared)
                facts = {"planned_erase": prepared.planned_erase, "repeat": repeat, "volume": volume}
                own = volume.layout() if volume else prepared.layout
                yield self._record(name, driver, item, wanted, workload, layout=own, **facts)

    def _selects(self, test: Method, device: str) -> bool:
        """A test of integrity gives no figure to compare with, so it leaves out the incumbent unless it names that."""
        if test.devices:
            return device in test.devices
        return not (test.method == INTEGRITY and self._loaded.campaign.is_incumbent(self._host, device))

    def _plan_filesystem(self, item: int, workload: str, drive: Member) -> VolumeRecord | None:
        """A file target is on a file system already, which does for `filesystem: auto`."""
        wanted, device = self._loaded.campaign.tests[item].filesystem, self._devices[drive.name]
        if wanted is None or (device.found.kind == "file" and wanted.type == "auto"):
            return None
        host = self._rigs[self._host]
        around: Any = {"medium": "filesystem", "cpus": host.cpus, "memory_bytes": host.memory_bytes}
        case = PlannedCase(self._loaded, item, workload, device.found, drive.layout, "auto", "", **around)
        with self._blaming(f"device {drive.name!r}"):
            if device.found.kind == "file":
                raise LabError(
                    f"it is a file, so it cannot be given {wanted.type}; `filesystem: auto` tests it as it is"
                )
            return plan_filesystem(wanted, drive, self._system, case)

    def _on_volume(self, driver: str | None, item: int, test: Method, asked: VolumeItem) -> Iterator[TestRecord]:
        name = asked.name
        origins: Sequence[str | None] = test.driven_from() or [None]
        with self._blaming(f"volume {name!r}"):
            devices = [self._devices[one] for one in member_names(test, list(self._devices))]
            if devices and name in self._devices:
                raise LabError("a device has that name too; give the volume another `name`")
            teams = {
                one: plan_generators(test, one, self._host, self._rigs, self._clients) for one in origins if devices
            }
        for (wanted, workload, repeat), origin in itertools.product(self._cases(test), teams):
            members = [self._prepare(device.name, test, wanted) for device in devices]
            with self._blaming(f"volume {name!r} in format {wanted.name!r}"):
                sizes = [len(team) or 1 for team in teams.values()]
                volume = plan_volume(asked, members, devices, self._system, sizes)
                if test.trace_files() and volume.design.targets > 1:
                    raise LabError("a trace is replayed on one target; use a stripe, raw or with one file")
            self.volumes.setdefault(name, as_device(name, volume, devices))
            weakest = min((member.planned_erase for member in members), key=lambda method: method.is_purge)
            facts = {"layout": volume.layout(), "planned_erase": weakest, "repeat": repeat, "volume": volume}
            team = [generator.model_copy() for generator in teams[origin]]
            yield self._record(name, driver, item, wanted, workload, **facts, origin=origin, generators=team)

    def _cases(self, test: Method) -> Iterator[tuple[FormatItem, str, int]]:
        return itertools.product(self._loaded.campaign.formats_of(test), test.cases(), range(1, test.repeats + 1))

    def _prepare(self, name: str, test: Method, wanted: FormatItem) -> Member:
        device = self._devices[name]
        with self._blaming(f"device {name!r}"):
            erasing = _erase_method(device, test, is_used=name in self._used)
            resolved = layout.resolve(format_for(wanted, test, device.survey).wanted(), device.entry, device.survey)
        self._used.add(name)
        return Member(name=name, layout=resolved, planned_erase=erasing)

    def _record(
        self, device: str, driver: str | None, item: int, wanted: FormatItem, workload: str, **facts: Any
    ) -> TestRecord:
        test = self._loaded.campaign.tests[item]
        method = test.method if test.method not in ("enterprise", workload) else None
        words = filter(None, (device, wanted.name, driver, method, facts.get("origin"), workload))
        return TestRecord(
            id=names.test_id(self._host, next(self._numbers), *words),
            host=self._host,
            device=device,
            format=wanted.name,
            driver=driver,
            method=test.method,
            workload=workload,
            item=item,
            repeats=test.repeats,
            engine=self._rigs[self._host].fio.engines[test.engine],
            shortened=test.is_shortened(),
            **facts,
        )

    @contextmanager
    def _blaming(self, context: str) -> Iterator[None]:
        try:
            yield
        except LabError as error:
            raise LabError(f"{self._loaded.source}: host {self._host}: {context}: {error}") from None


def _erase_method(device: DeviceRecord, test: Method, *, is_used: bool) -> EraseMethod:
    """Choose the erase of one test. An erase that another host did counts for the drive's first test."""
    if device.entry.read_only:
        if test.volume or test.require_purge:
            raise LabError("it has `read_only: true`, so it can neither be in a volume nor meet `require_purge`")
        if test.filesystem:
            raise LabError("it has `read_only: true`, so it cannot be given a `filesystem`")
        return EraseMethod(NONE)
    survey = device.survey.once_used() if is_used else device.survey
    try:
        return erasing.choose(device.entry, survey, test.erase_request(whole=True))
    except LabError as error:
        if survey == device.survey:
            raise
        raise LabError(f"its preparation counts for one test, and for the next {error}") from None


def build_manifest(loaded: LoadedCampaign, rigs: Rigs, run_id: str, ansible_version: str) -> Manifest:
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
        traces=loaded.original.traces if loaded.original else scan_traces(loaded, {}),
    )
    add_hosts(manifest, loaded, rigs)
    if not manifest.tests:
        raise LabError(f"{loaded.source}: no test selects a device of the hosts in this run")
    if original := loaded.original:
        conditions = {test.id: test.all_conditions for test in original.tests if test.started}
        found = differences.between_runs(original, manifest)
        manifest.repeat_of = RepeatedRun(run_id=original.run_id, differences=found, conditions=conditions)
    return manifest


def add_hosts(manifest: Manifest, loaded: LoadedCampaign, rigs: Rigs) -> None:
    for host, rig in rigs.items():
        add_devices(manifest, host, rig)
        manifest.tests += expand_host(manifest, loaded, host, list(rig.clients))
    manifest.shortened = any(test.shortened for test in manifest.tests)


def add_devices(manifest: Manifest, host: str, rig: Rig) -> None:
    """Note a host, its clients and its devices. One that the run has already gains only engines and devices."""
    for name, one in {host: rig, **rig.clients}.items():
        record = (manifest.hosts if name == host else manifest.clients).setdefault(name, HostRecord.from_rig(one))
        record.fio = replace(record.fio, engines={**one.fio.engines, **record.fio.engines})
    devices = []
    for name, inspected in rig.devices.items():
        device = DeviceRecord(host=host, name=name, place=rig.places.get(name), **vars(inspected))
        _refuse_shared_device(manifest, device)
        if manifest.campaign.drivers:
            device.fingerprint = {key: mark for key, mark in device.fingerprint.items() if key not in DRIVER_DEPENDENT}
        devices.append(device)
    manifest.devices += devices


def expand_host(manifest: Manifest, loaded: LoadedCampaign, host: str, clients: list[str]) -> list[TestRecord]:
    """Return all tests of a host, and add those of their volumes to the manifest that it lacks."""
    own = [one for one in manifest.devices if one.host == host]
    rigs = {name: manifest.rig(name) for name in (*clients, host)}
    expansion = Expansion(loaded, host, rigs, clients, [one for one in own if not one.members])
    tests, known = list(expansion.tests()), {one.name for one in own}
    manifest.devices += [volume for name, volume in expansion.volumes.items() if name not in known]
    return tests


def versions(ansible_version: str) -> dict[str, str]:
    return {"ssdlab": collection.VERSION, "ansible_core": ansible_version, "python": platform.python_version()}


def check_selections(loaded: LoadedCampaign, device_names: set[str]) -> None:
    for item, test in enumerate(loaded.campaign.tests):
        for name in test.devices or []:
            if name not in device_names:
                problem = unknown("device", name, sorted(device_names))
                raise LabError(f"{loaded.source}: tests[{item}].devices: {problem}")


def _refuse_shared_device(manifest: Manifest, device: DeviceRecord) -> None:
    """Hosts are tested side by side, so two names for one machine would erase a drive in the middle of a test."""
    for other in manifest.devices:
        if other.host != device.host and device.place and other.place == device.place:
            raise LabError(
                f"hosts {other.host} and {device.host} are one machine, and their devices {other.name!r} and "
                f"{device.name!r} are one drive, {device.found.path}; list it on one host only"
            )
        is_same = (other.host, other.key, other.found.namespace) == (device.host, device.key, device.found.namespace)
        if is_same and device.found.kind != "file":
            raise LabError(f"host {device.host}: {other.name!r} and {device.name!r} are one drive; list it once")


def scan_traces(loaded: LoadedCampaign, known: Mapping[str, TraceFacts]) -> dict[str, TraceFacts]:
    listed = [one for test in loaded.campaign.tests for one in test.trace_files()]
    files = {one.file: one for one in listed}
    try:
        for one in listed:
            if one != files[one.file]:
                raise LabError(f"{one.file} is read in two ways; name a link to it for one of them")
        return {path: known.get(path) or reading.scan(one) for path, one in files.items()}
    except LabError as error:
        raise LabError(f"{loaded.source}: trace {error}") from None
