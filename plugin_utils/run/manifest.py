"""manifest.json: a run's plan, with its hosts, its devices and its tests."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Hashable, Iterable
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, TypeVar, get_args

from pydantic import BaseModel, Field

from ...module_utils.schema.devices import Device, Entry, Fingerprint
from ...module_utils.schema.inspection import FioFacts, Rig
from ...module_utils.schema.survey import Survey
from ..campaign.datasheet import Datasheet, Rival
from ..campaign.model import Campaign
from ..methods.base import Method
from ..traces.reading import TraceFacts
from .soundness import Fault
from .test_record import RigSettings, TestRecord

T = TypeVar("T")

FORMAT_VERSION = 3
NO_BASELINE = "none"
# So begins each of a run's `changes` that its decision repeats.
GATES_CHANGED = "The gates or the claims were changed"
SPARED = "its drive has a fault, and keeps what was found on it"
_MOST_DECIDING = 3
_LISTED_BY_HOST = ("devices", "tests", "earlier_attempts")
_KEYED_BY_HOST = ("hosts", "clients", "missing", "claims")

GateStatus = Literal["failed", "inconclusive", "passed", "skipped"]
# From the worst on.
STATUSES: tuple[GateStatus, ...] = get_args(GateStatus)
RunVerdict = Literal["passed", "failed", "inconclusive", "broken", "not judged"]
# What runs are sorted by.
Order = tuple[datetime, datetime]


def worst(statuses: Iterable[GateStatus]) -> GateStatus:
    """Return the status of several checks or gates together. Nothing passes unless one of them has."""
    return min(statuses, key=STATUSES.index, default="skipped")


def order_of(created: datetime, follows: datetime | None) -> Order:
    """Return a run's place in time. One that `follows` a run whose clock was ahead comes after that."""
    return (follows, created) if follows else (created, datetime.min.replace(tzinfo=UTC))


class HostRecord(BaseModel):
    platform: dict[str, str | int | None]
    python: str
    work_dir: str
    fio: FioFacts

    @classmethod
    def from_rig(cls, rig: Rig) -> HostRecord:
        return cls(platform=rig.platform, python=rig.python, work_dir=rig.work_dir, fio=rig.fio)

    @property
    def cpus(self) -> int | None:
        return int(self.platform.get("cpu_threads") or 0) or None

    @property
    def memory_bytes(self) -> int | None:
        return int(self.platform.get("memory_bytes") or 0) or None


class DeviceRecord(BaseModel):
    """A device, or a volume, as it was when the run was planned.

    `key` tells a drive from any other, and its `place` is the same under each name of its host. A volume
    has the names of its `members`.

    Each claim is checked against the `fingerprint`. What the device `holds` is for the plan alone, and is not stored.
    """

    host: str
    name: str
    entry: Entry
    found: Device
    survey: Survey
    key: str | None = None
    place: str | None = None
    members: list[str] = Field(default_factory=list)
    fingerprint: Fingerprint = Field(default_factory=dict)
    holds: list[str] | None = Field(default=None, exclude=True)
    has_thermometer: bool | None = None


class RepeatedRun(BaseModel):
    """The run that this one repeats. `conditions` are those that its tests had, by test and device."""

    run_id: str
    differences: list[str]
    conditions: dict[str, dict[str, RigSettings]]


class GateResult(BaseModel):
    """How one gate was judged.

    `checked` counts the results that it was held against, and `counts` has them by status. Each of the `failures` is a
    result that missed it, and each of the `doubts` is something for which the evidence is lacking.
    """

    title: str
    status: GateStatus
    checked: int = 0
    counts: dict[GateStatus, int] = Field(default_factory=dict)
    failures: list[str] = Field(default_factory=list)
    doubts: list[str] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)

    @property
    def reasons(self) -> list[str]:
        """Return all that keeps it from passing."""
        return [*self.failures, *(f"Inconclusive: {one}" if self.failures else one for one in self.doubts)]


class Ground(BaseModel):
    """What one gate found of one drive, by the result that did worst.

    `subject` names that result, from its setup to its load. The gate found `count` results of the drive
    with this status. `loss` is the share by which the result missed, which is negative if it passed.
    The `remedies` would settle its doubts.
    """

    gate: str
    status: GateStatus
    subject: list[str]
    text: str
    count: int = 1
    loss: float | None = None
    remedies: list[str] = Field(default_factory=list)

    def __str__(self) -> str:
        return f"{', '.join(self.subject)}: {self.text}" if self.subject else self.text


class DriveVerdict(BaseModel):
    """What all gates together say of one drive. Its `grounds` are in the order of the gates."""

    host: str
    device: str
    status: GateStatus
    grounds: list[Ground] = Field(default_factory=list)

    @property
    def deciding(self) -> list[Ground]:
        """Return the few grounds that decided: the first misses or doubts, or the passes that were closest."""
        own = [one for one in self.grounds if one.status == self.status]
        if self.status == "passed":
            own.sort(key=lambda one: math.inf if one.loss is None else -one.loss)
        return own[:_MOST_DECIDING]

    @property
    def reasons(self) -> list[str]:
        return list(dict.fromkeys(map(str, self.deciding)))

    @property
    def title(self) -> str:
        return f"{self.device} on {self.host}"


class StoredLevel(BaseModel):
    """A level of a rolling baseline: the `value` that a `run` had, with the `cautions` that bear on it."""

    run: str
    value: float
    cautions: list[str] = Field(default_factory=list)
    rate: float | None = None


class LevelRecord(BaseModel):
    """The level of one figure after a run, the best that were `held`, and the time of the last acceptance."""

    level: StoredLevel
    held: list[StoredLevel]
    since: datetime | None = None


class Judgement(BaseModel):
    """The outcome of holding a run against some gates. Its fields are those of a manifest."""

    gates: list[GateResult] = Field(default_factory=list)
    drive_verdicts: list[DriveVerdict] = Field(default_factory=list)
    levels: dict[str, dict[str, LevelRecord]] = Field(default_factory=dict)


class Acceptance(BaseModel):
    """That somebody took a run as the new level of rolling baselines, whatever the `unreadable` runs may have."""

    time: datetime
    user: str
    reason: str | None = None
    unreadable: list[str] = Field(default_factory=list)

    def describe(self, run_id: str) -> str:
        reason = f": {self.reason}" if self.reason else "."
        return f"{self.user} accepted {run_id} as the new level on {self.time:%Y-%m-%d}{reason}"


class Judged(BaseModel):
    """When the gates first came to their present outcome, and a digest of that."""

    time: datetime
    digest: str


class Destination(BaseModel):
    """Where a run is published. The token is never stored."""

    url: str
    org: str
    bucket: str


class MergedPart(BaseModel):
    run_id: str
    nonce: str


class Manifest(BaseModel):
    """All that is known of a run, apart from its rows.

    `nonce` keeps apart, on a host, runs that share an id. `claims` are by host and device.

    `first_format` is the results format in which it was planned.
    `tests_are_copies` is true only in the stored file, while each test has a file of its own that may be newer.
    `table_bytes` are the sizes of tables whose tests were stored without the numbers of their rows.
    `traces` are keyed by the path that they were read from. `playbooks` are the processes that have run it.
    `missing` says why a host is out of reach, and `changes` what was different when the run was resumed.
    `published_as` is its id in its database, if its own was taken there. `tags` are the user's `lab_tags`.
    `follows` is the date of an earlier run, if that is later than this one's own.
    `levels` are those of a rolling baseline, by test and figure.
    A job slice is one of so many `slices` of the run `slice_of`.
    `left_out` are the hosts with devices that --limit has kept out of it, and `left_out_incumbents` are those of them
    that have the campaign's incumbent.
    A run that `ssdlab merge` has made was `merged_from` its parts.
    """

    format_version: int = FORMAT_VERSION
    first_format: int = FORMAT_VERSION
    run_id: str
    nonce: str
    created: datetime
    follows: datetime | None = None
    status: Literal["running", "ok", "failed", "stopped"] = "running"
    tests_are_copies: bool = False
    stopped: datetime | None = None
    shortened: bool = False
    seed: int
    versions: dict[str, str]
    campaign_source: str
    campaign: Campaign
    job_templates: dict[str, str]
    traces: dict[str, TraceFacts] = Field(default_factory=dict)
    repeat_of: RepeatedRun | None = None
    hosts: dict[str, HostRecord] = Field(default_factory=dict)
    clients: dict[str, HostRecord] = Field(default_factory=dict)
    missing: dict[str, str] = Field(default_factory=dict)
    changes: list[str] = Field(default_factory=list)
    playbooks: list[str] = Field(default_factory=list)
    devices: list[DeviceRecord] = Field(default_factory=list)
    tests: list[TestRecord] = Field(default_factory=list)
    earlier_attempts: list[TestRecord] = Field(default_factory=list)
    claims: dict[str, dict[str, Datasheet]] = Field(default_factory=dict)
    tags: dict[str, str] = Field(default_factory=dict)
    rivals: list[Rival] = Field(default_factory=list)
    deadline: datetime | None = None
    baseline: str | None = None
    gates: list[GateResult] = Field(default_factory=list)
    drive_verdicts: list[DriveVerdict] = Field(default_factory=list)
    levels: dict[str, dict[str, LevelRecord]] = Field(default_factory=dict)
    judged: Judged | None = None
    accepted: Acceptance | None = None
    influxdb: Destination | None = None
    published_as: str | None = None
    table_bytes: dict[str, int] = Field(default_factory=dict)
    slices: int = 1
    slice_of: str | None = None
    left_out: list[str] = Field(default_factory=list)
    left_out_incumbents: list[str] = Field(default_factory=list)
    merged_from: list[MergedPart] = Field(default_factory=list)

    @property
    def playbook(self) -> int:
        return len(self.playbooks)

    @property
    def attempts(self) -> list[TestRecord]:
        return [*self.earlier_attempts, *self.tests]

    @property
    def is_under_way(self) -> bool:
        """Tell whether a test is still to run, or to be collected."""
        return any(test.left_on or not (test.is_over or self.stopped) for test in self.tests)

    def hand_to(self, process: str) -> None:
        """Make the run that of another playbook, which gets the whole of `max_time`."""
        self.playbooks.append(process)
        seconds = self.campaign.max_time
        self.deadline = None if seconds is None else datetime.now(UTC) + timedelta(seconds=seconds)

    @property
    def began(self) -> datetime:
        """Return when the first test started. For an import, that is long before the run was created."""
        return min((test.started for test in self.tests if test.started), default=self.created)

    @property
    def order(self) -> Order:
        return order_of(self.created, self.follows)

    @property
    def faults(self) -> list[Fault]:
        return [fault for test in self.tests for fault in test.faults]

    @property
    def is_complete(self) -> bool:
        """Tell whether the lab has done all that it was to do."""
        return all(test.has_its_answer for test in self.tests) and not self.absent()

    def list_faulty_drives(self, host: str) -> list[str]:
        """Return the names of a host's drives and volumes that have a fault, or are a part of a volume that has."""
        names = {fault.drive for fault in self.faults if fault.host == host}
        members = (name for one in self.devices if one.host == host and one.name in names for name in one.members)
        return sorted({*names, *members})

    def find_tests_on_faulty_drives(self) -> set[str]:
        """Return their ids. No figure of such a test is trusted, and one that has not begun is never run."""
        faulty = {host: self.list_faulty_drives(host) for host in {fault.host for fault in self.faults}}
        tests = (test for test in self.tests if test.host in faulty)
        return {test.id for test in tests if any(one.name in faulty[test.host] for one in test.prepared)}

    def claims_protection(self, host: str, device: str) -> bool:
        claimed = self.claims.get(host, {}).get(device)
        return bool(claimed and claimed.power_loss_protection)

    def name_command_log(self, host: str) -> str:
        """Return the name of a host's own record of this run's commands."""
        return f"{self.run_id} {self.nonce} {host}"

    @property
    def lacks_judgement(self) -> bool:
        return bool(self.campaign.gates) and not self.gates

    @property
    def is_slice(self) -> bool:
        """Tell whether it is a job slice. The gates are judged only over all slices together."""
        return self.slices > 1

    @property
    def verdict(self) -> RunVerdict:
        """Return the one word for the run. A faulty drive decides it, and otherwise a run that is broken is that."""
        if self.faults:
            return "failed"
        is_whole = (test.has_its_answer or test.is_inconclusive for test in self.tests)
        if self.status != "ok" and (self.status != "failed" or self.absent() or not all(is_whole)):
            return "broken"
        if self.lacks_judgement:
            return "not judged"
        status = worst([*(gate.status for gate in self.gates), "skipped" if self.status == "ok" else "inconclusive"])
        return "passed" if status == "skipped" else status

    def take_judgement(self, judgement: Judgement) -> None:
        for name, value in judgement:
            setattr(self, name, value)

    def note_judgement(self, judgement: Judgement) -> None:
        """Take the outcome of the run's own gates, and note the time if it is a new one."""
        self.take_judgement(judgement)
        digest = hashlib.sha256("".join(gate.model_dump_json() for gate in self.gates).encode()).hexdigest()[:16]
        if self.judged is None or self.judged.digest != digest:
            self.judged = Judged(time=datetime.now(UTC), digest=digest)

    def part_for(self, host: str) -> Manifest:
        """Return a copy to read, with only this host, its clients and its tests. Its `status` is that of those tests.

        Each host has a process that keeps one while a test runs.
        """
        own = {name: [one for one in getattr(self, name) if one.host == host] for name in _LISTED_BY_HOST}
        return self._part(host, own)

    def parts(self) -> dict[str, Manifest]:
        """Return the part of each host and each client."""
        own: dict[str, dict[str, list[Any]]] = {
            host: {name: [] for name in _LISTED_BY_HOST} for host in (*self.hosts, *self.clients)
        }
        for name in _LISTED_BY_HOST:
            for one in getattr(self, name):
                own[one.host][name].append(one)
        return {host: self._part(host, lists) for host, lists in own.items()}

    def _part(self, host: str, lists: dict[str, list[Any]]) -> Manifest:
        hosts = dict.fromkeys([host, *(client for test in lists["tests"] for client in test.clients)])
        mappings = {name: getattr(self, name) for name in _KEYED_BY_HOST}
        own = {name: {one: whole[one] for one in hosts if one in whole} for name, whole in mappings.items()}
        emptied: dict[str, Any] = {name: [] for name in ("changes", "left_out", "left_out_incumbents")}
        of_the_whole = {**dict(Judgement()), "repeat_of": None, **emptied}
        part = self.model_copy(update={**lists, **own, **of_the_whole})
        part.settle_status()
        return part

    def unpublished(self) -> list[TestRecord]:
        """Return the tests that are over, and that the run's database lacks."""
        return [test for test in self.tests if self.influxdb and test.is_over and not test.published]

    def absent(self) -> list[str]:
        """Return the hosts for which nothing could be planned."""
        return [host for host in self.missing if host not in self.hosts and host not in self.clients]

    def rig(self, host: str) -> HostRecord:
        return self.hosts.get(host) or self.clients[host]

    def fingerprints(self, host: str) -> dict[str, Fingerprint]:
        """Return what each of a host's devices was when it was planned, by the keys of their entries."""
        return {one.entry.key: one.fingerprint for one in self.devices if one.host == host and one.fingerprint}

    def clients_of(self, host: str) -> list[str]:
        return next((test.clients for test in self.tests if test.host == host and test.clients), [])

    def volume_token(self, test: TestRecord) -> str:
        return hashlib.sha256(f"{self.nonce}/{test.folder}".encode()).hexdigest()[:12]

    def is_volume_in_use(self, host: str) -> bool:
        """Clients that can be reached are waited for, and so the share must stay."""
        return any(test.host == host and test.volume and set(test.left_on) - set(self.missing) for test in self.tests)

    def batch_of(self, test: TestRecord) -> object:
        return test.batch_in(self.campaign)

    def test(self, test_id: str) -> TestRecord:
        return self._look_up("tests", self.tests, lambda test: test.id, test_id)

    def device_of(self, test: TestRecord, member: str | None = None) -> DeviceRecord:
        wanted = (test.host, member or test.device)
        return self._look_up("devices", self.devices, lambda device: (device.host, device.name), wanted)

    def _look_up(self, name: str, items: list[T], key: Callable[[T], Hashable], wanted: Hashable) -> T:
        """Find an item by an index of its list. Lists change and copies share the index, so each hit is checked."""
        index = f"_places_of_{name}"
        place: int = vars(self).get(index, {}).get(wanted, len(items))
        if place >= len(items) or key(items[place]) != wanted:
            vars(self)[index] = {key(items[at]): at for at in reversed(range(len(items)))}
            place = vars(self)[index][wanted]
        return items[place]

    def method_of(self, test: TestRecord) -> Method:
        return self.campaign.tests[test.item]

    def trace_of(self, test: TestRecord) -> TraceFacts | None:
        traces = (self.traces[one.file] for one in self.method_of(test).trace_files())
        return next((trace for trace in traces if trace.name == test.workload), None)

    def identity_of(self, test: TestRecord) -> dict[str, str | float | None]:
        """Return the columns that all rows of a test share."""
        device = self.device_of(test).found
        return {
            **test.model_dump(include={"host", "device", "format", "driver", "method", "workload", "repeat"}),
            "attempt": test.attempt,
            "origin": test.origin,
            "filesystem": test.filesystem,
            "run": self.run_id,
            "test": test.id,
            "os": self.hosts[test.host].platform["os"],
            "serial": device.serial,
            "firmware": device.firmware,
            "model": device.model,
            "overprovisioning_of_raw_pct": test.layout.overprovisioning_of_raw_pct,
            "overprovisioning_of_usable_pct": test.layout.overprovisioning_of_usable_pct,
            "indirection_unit": test.layout.indirection_unit,
        }

    def settle_status(self) -> None:
        if all(test.has_succeeded and test.is_final for test in self.tests) and not self.absent():
            self.status = "ok"
        elif self.stopped:
            self.status = "stopped"
        else:
            # No playbook works on a merged run, whatever its parts were still doing.
            self.status = "failed" if self.merged_from or all(test.is_final for test in self.tests) else "running"
