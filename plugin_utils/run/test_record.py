"""What a run knows of one test."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from ...module_utils.schema import display
from ...module_utils.schema.cpus import CpuSetup
from ...module_utils.schema.devices import Facts
from ...module_utils.schema.erasure import Erasure, Preconditioning, SaturatingTest
from ...module_utils.schema.events import DriveState, Limit, PhaseResult, SteadyStateResult, Swings
from ...module_utils.schema.labels import Cell
from ...module_utils.schema.layout import Layout
from ...module_utils.schema.spec import StopRule
from ...module_utils.schema.survey import EraseMethod
from ...module_utils.schema.volumes import STRIPE, Design, Share
from ...module_utils.swings import find_largest
from ..campaign.model import Campaign
from ..cautions import Caution
from ..methods.integrity import INTEGRITY
from ..methods.storagereview import REMOTE
from .headway import Headway, LeftDrive
from .soundness import Fault, HealthRecord, IntegrityRecord

RigSettings = Facts

Status = Literal["pending", "running", "ok", "failed", "skipped", "interrupted"]


class Member(BaseModel):
    """A device as one test has it prepared. `layout` is as planned, and as read back once the test has started."""

    name: str
    layout: Layout
    planned_erase: EraseMethod
    erase: Erasure | None = None
    conditions: RigSettings = Field(default_factory=dict)


class Generator(BaseModel):
    """One of several runners that load a volume together. `transport` is `local`, `TCP` or `RDMA`."""

    name: str
    host: str
    engine: str
    started: bool = False
    transport: str | None = None


class VolumeRecord(BaseModel):
    """Several devices as one; or with `is_single`, one drive under a file system, which keeps its own name."""

    design: Design
    members: list[Member]
    share: Share | None = None
    is_single: bool = False

    def fit_to_members(self) -> None:
        """Have the volume take as much of each member as the smallest has."""
        smallest, grain = min(member.layout.capacity for member in self.members), self.design.chunk or 4096
        self.design = replace(self.design, member_bytes=smallest // grain * grain)

    def layout(self) -> Layout:
        layouts = [member.layout for member in self.members]
        caches = {layout.write_cache for layout in layouts}
        capacity = self.design.targets * self.design.target_bytes
        factory_capacity = sum(layout.factory_capacity or layout.capacity for layout in layouts)
        if self.is_single:
            return replace(layouts[0], capacity=capacity, factory_capacity=factory_capacity)
        return Layout(
            name=layouts[0].name,
            capacity=capacity,
            sector_size=max(layout.sector_size for layout in layouts),
            mechanism="none",
            factory_capacity=factory_capacity,
            write_cache=caches.pop() if len(caches) == 1 else None,
        )

    @property
    def filesystem(self) -> str:
        """Return the file system with the user's options for it."""
        mkfs, mount = " ".join(word for pair in self.design.mkfs for word in pair), ",".join(self.design.mount)
        given = "; ".join(filter(None, (mkfs and f"mkfs {mkfs}", mount and f"mount -o {mount}")))
        return f"{self.design.filesystem} ({given})" if given else str(self.design.filesystem)

    def describe(self) -> str:
        design, names = self.design, ", ".join(member.name for member in self.members)
        if self.is_single:
            share = f"{design.file_size / design.member_bytes:.0%} of the drive"
            others = f", and {display.size(design.room_for_files)} for the files of its jobs" * bool(design.other_files)
            return f"{self.filesystem}, with a test file of {display.size(design.file_size)} ({share}){others}"
        shape = f"a stripe of {names} in chunks of {display.size(design.chunk or 0)}"
        files = f"{display.count(design.files, 'file')} of {display.size(design.file_size)}"
        return (shape if design.layout == STRIPE else f"{names} side by side") + (
            f", with {files} on {design.filesystem}" if design.filesystem else ", raw"
        )


class PhaseCost(BaseModel):
    """What a phase will take. For `untimed_bytes`, that depends on the device."""

    shortest_s: float = 0.0
    longest_s: float = 0.0
    untimed_bytes: int = 0


class TestOutline(BaseModel):
    """Which test this is, and where it stands. `item` is its index in the campaign's `tests`.

    `driver` is the name of one of the campaign's `drivers`. `left_on` has a host from its runner's start until its
    files have been collected.
    """

    id: str
    host: str
    device: str
    format: str
    driver: str | None = None
    method: str
    workload: str
    item: int
    repeat: int = 1
    repeats: int = 1
    origin: str | None = None
    volume: VolumeRecord | None = None
    status: Status = "pending"
    costs: dict[str, PhaseCost] = Field(default_factory=dict)
    left_on: list[str] = Field(default_factory=list)

    @property
    def is_over(self) -> bool:
        return self.status not in ("pending", "running")

    @property
    def is_final(self) -> bool:
        return self.is_over and not self.left_on

    @property
    def has_succeeded(self) -> bool:
        return self.status in ("ok", "skipped")

    @property
    def case(self) -> str:
        """Name what the test measures."""
        is_plain = self.method in ("enterprise", "matrix", "imported", INTEGRITY)
        return self.workload if is_plain else f"{self.method} {self.workload}"

    @property
    def which_repeat(self) -> str:
        return f", repeat {self.repeat}" if self.repeats > 1 else ""

    @property
    def filesystem(self) -> str | None:
        """Return the file system that it has on a single drive, with its options."""
        return self.volume.filesystem if self.volume and self.volume.is_single else None

    @property
    def setup(self) -> str:
        """Name what is compared on one device: the format, the driver, the origin and the file system."""
        return ", ".join(filter(None, (self.format, self.driver, self.origin, self.filesystem)))

    def batch_in(self, campaign: Campaign) -> object:
        """Return a key that is the same for tests that run together."""
        is_joint = campaign.tests[self.item].together and not self.volume
        return (self.host, self.driver, self.item, self.format, self.workload, self.repeat) if is_joint else self.id


class TestRecord(TestOutline):
    """One attempt at a test.

    `layout` is as planned, and as read back once the test has started.
    `playbook` counts the run's playbooks up to the one that ran it. `together` has the tests that ran beside it.
    `stop_rules` say how phases are to be judged, and `phase_results` how they were, both by phase.
    `verdict` and `saturation` are the first of the `phase_results` that failed, or else the last.
    `swings_of_steps` are the largest that its steps with a precision have allowed for.
    `load_options` are the user's fio options that change the load of any of its steps.
    `cells` say where the steps that ran lie in a matrix, by number, unless their labels imply that. Format 2 had none.
    `steps` name the files that have its compiled steps, by the way in which it begins.
    With `asked_preconditioning`, it skips its erase if an earlier test has left the drive in that state.
    `cautions` are the codes of its `warnings`, and `limit` is the campaign's limit that stopped it.
    `cpu_setup` is known once it has been collected. Earlier versions recorded none, and held no CPU awake.
    `health` and the new `media_errors` are by drive.
    `rows` counts its rows by table, once it is `in_tables`, and `row_times` are the earliest and the latest of theirs.
    `earlier` is how far the attempts before it have come, and `headway` adds its own to that if another may follow.
    The rows of its `kept` steps count even when it has been `superseded`. Its drive had the `final_state`.
    A record that `is_joined` has been read as one with the attempts before it.
    """

    attempt: int = 1
    generators: list[Generator] = Field(default_factory=list)
    layout: Layout
    engine: str
    shortened: bool
    data: str = "random"
    load_options: list[str] = Field(default_factory=list)
    cells: dict[int, Cell] | None = None
    steps: dict[str, str] = Field(default_factory=dict)
    asked_preconditioning: Preconditioning | None = None
    reason: str | None = None
    limit: Limit | None = None
    planned_erase: EraseMethod
    erase: Erasure | None = None
    conditions: RigSettings = Field(default_factory=dict)
    cpu_setup: CpuSetup | None = None
    started: datetime | None = None
    ended: datetime | None = None
    throttled: bool = False
    written_bytes: int = 0
    stop_rules: dict[str, StopRule] = Field(default_factory=dict)
    phase_results: dict[str, PhaseResult] = Field(default_factory=dict)
    verdict: SteadyStateResult | None = None
    saturation: SteadyStateResult | None = None
    swings_of_steps: Swings | None = None
    integrity: IntegrityRecord | None = None
    health: dict[str, HealthRecord] = Field(default_factory=dict)
    media_errors: dict[str, int] = Field(default_factory=dict)
    departures: list[str] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    cautions: list[str] = Field(default_factory=list)
    together: list[str] = Field(default_factory=list)
    playbook: int | None = None
    rebooted: bool = False
    superseded: bool = False
    earlier: Headway | None = None
    headway: Headway | None = None
    kept: list[int] = Field(default_factory=list)
    final_state: DriveState | None = None
    is_joined: bool = Field(default=False, exclude=True)
    in_tables: bool = False
    rows: dict[str, int] = Field(default_factory=dict)
    row_times: tuple[datetime, datetime] | None = None
    published: bool = False

    @property
    def faults(self) -> list[Fault]:
        """Return the verdicts that it has passed on its drives."""
        found = [
            (name, f"reported {display.count(count, 'new media error')}") for name, count in self.media_errors.items()
        ]
        if self.integrity and (failure := self.integrity.describe_failure()):
            found.insert(0, (self.device, failure))
        return [Fault(self.host, drive, text) for drive, text in found]

    @property
    def has_its_answer(self) -> bool:
        """Tell whether it needs no other attempt. Finding a fault is no failure of the lab."""
        return self.is_final and (self.has_succeeded or bool(self.faults))

    @property
    def is_inconclusive(self) -> bool:
        """Tell whether it ended at an interruption that cannot be shown to have happened."""
        cycles = self.integrity.cycles if self.integrity else []
        return not self.faults and any(cycle.outcome == "inconclusive" for cycle in cycles)

    @property
    def outcome(self) -> str:
        """Return its status, or what tells more than that."""
        if self.faults:
            if self.integrity and self.integrity.describe_failure():
                return "wrong data" if self.integrity.wrong_data else "not back"
            return "media errors"
        return "inconclusive" if self.is_inconclusive else self.status

    @property
    def folder(self) -> str:
        """Return the name of the test's folder, under raw/ and on the host."""
        return f"{self.id}-attempt-{self.attempt}" if self.attempt > 1 else self.id

    @property
    def clients(self) -> list[str]:
        return [generator.host for generator in self.generators if self.origin == REMOTE]

    @property
    def generator_layout(self) -> Layout:
        return replace(self.layout, capacity=self.layout.capacity // len(self.generators))

    @property
    def prepared(self) -> list[Member]:
        """Return each device that the test erases: its own, or its volume's members."""
        own = {key: getattr(self, key) for key in ("layout", "planned_erase", "erase", "conditions")}
        return self.volume.members if self.volume else [Member.model_construct(name=self.device, **own)]

    @property
    def all_conditions(self) -> dict[str, RigSettings]:
        return {member.name: member.conditions for member in self.prepared}

    @property
    def reused(self) -> SaturatingTest | None:
        """Return the earlier test whose saturated drive this one took as it was."""
        return self.erase.reused if self.erase else None

    @property
    def as_left(self) -> LeftDrive | None:
        """Return what earlier attempts have done to its drive, if it took the drive as they left it."""
        return self.earlier.drive if self.earlier and self.erase and self.erase.is_as_left else None

    @property
    def own_loads(self) -> int:
        """Return the number of loads that this attempt has finished and kept."""
        return len(self.headway.loads) - (len(self.earlier.loads) if self.earlier else 0) if self.headway else 0

    @property
    def unwritten_at_first(self) -> float:
        """Return the share of its drive that held no data when it began."""
        taken = self.as_left or self.reused
        return taken.unwritten_share if taken else 1.0

    @property
    def inherited_swings(self) -> Swings | None:
        """Return the swings that its drive showed in earlier attempts, or in the test that saturated it."""
        if self.earlier and self.earlier.swings:
            return self.earlier.swings
        return self.reused.saturation.swings if self.reused and self.reused.saturation else None

    @property
    def swings(self) -> Swings | None:
        """Return the largest swings that its drive has shown."""
        of_phases = (one.swings for one in self.phase_results.values())
        return find_largest([self.inherited_swings, *of_phases, self.swings_of_steps])

    @property
    def is_filled(self) -> bool:
        """Tell whether a fill was planned. A test that reuses a filled drive counts, and so stays comparable."""
        return "fill" in self.costs

    @property
    def steady(self) -> bool | None:
        return self.verdict.steady if self.verdict else None

    @property
    def saturated(self) -> bool | None:
        return self.saturation.steady if self.saturation else None

    @property
    def title(self) -> str:
        return f"{self.device} on {self.host}, {self.setup}, {self.case}{self.which_repeat}"

    def warn_of(self, cautions: list[Caution]) -> None:
        self.warnings, self.cautions = [one.text for one in cautions], [one.code.value for one in cautions]

    def next_attempt(self) -> TestRecord:
        """Return the record of another attempt, with what was planned and how far the test has come."""
        fresh = TestRecord.model_validate(self.model_dump(exclude=_OF_ONE_ATTEMPT))
        fresh.attempt, fresh.earlier = self.attempt + 1, self.headway or self.earlier
        return fresh


_OF_ONE_ATTEMPT: Any = {
    **dict.fromkeys(("status", "reason", "erase", "conditions", "started", "ended", "together", "playbook"), True),
    **dict.fromkeys(("phase_results", "verdict", "saturation", "swings_of_steps", "warnings", "rebooted"), True),
    **dict.fromkeys(("limit", "cautions", "throttled", "written_bytes", "in_tables", "rows", "published"), True),
    **dict.fromkeys(("row_times", "integrity", "health", "media_errors", "cpu_setup"), True),
    **dict.fromkeys(("earlier", "headway", "kept", "final_state"), True),
    "volume": {"share": True, "members": {"__all__": {"erase", "conditions"}}},
    "generators": {"__all__": {"started", "transport"}},
}
