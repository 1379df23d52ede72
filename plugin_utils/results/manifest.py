"""manifest.json: what a run is, and how far each of its tests has come."""

from __future__ import annotations

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from ...module_utils.devices.layout import Layout
from ...module_utils.devices.model import Device, Entry
from ...module_utils.devices.survey import EraseMethod, Survey
from ...module_utils.preparation.erase import Erasure
from ...module_utils.runner.spec import Judging
from ...module_utils.steady_state import Verdict
from ..methods import METHODS
from ..methods.base import Method
from ..traces.facts import TraceFacts

FORMAT_VERSION = 1

Status = Literal["pending", "running", "ok", "failed", "skipped", "interrupted"]
Conditions = dict[str, str | int | float | None]


class FioRecord(BaseModel):
    """`engines` maps what the campaign asks for, such as `auto`, to what the host uses."""

    path: str
    version: str
    engines: dict[str, str]


class HostRecord(BaseModel):
    platform: dict[str, str | int | None]
    python: str
    work_dir: str
    fio: FioRecord


class DeviceRecord(BaseModel):
    host: str
    name: str
    entry: Entry
    found: Device
    survey: Survey


class Judgement(BaseModel):
    """Of one phase. `window` is the first and last of the values that its result is averaged over.

    A value is a round, or with `by_interval` an interval. `variables` are the tracked ones, by name.
    """

    by_interval: bool
    window: tuple[int, int]
    variables: dict[str, Verdict]
    saturation: Verdict | None


class TestRecord(BaseModel):
    """`id` is the test's folder under raw/, and `item` its index in the campaign's `tests`.

    `driver` is the name of one of the campaign's `drivers`. `layout` is as planned, and as read back once the test
    has started. `on_host` is true from the runner's start until its files have been collected.
    `judging` is how phases are to be judged, and `judgements` how they were, both by phase.
    `verdict` and `saturation` are the first of the `judgements` that failed, or else the last.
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
    layout: Layout
    engine: str
    shortened: bool
    data: str = "random"
    status: Status = "pending"
    reason: str | None = None
    planned_erase: EraseMethod
    erase: Erasure | None = None
    conditions: Conditions = Field(default_factory=dict)
    started: datetime | None = None
    ended: datetime | None = None
    judging: dict[str, Judging] = Field(default_factory=dict)
    judgements: dict[str, Judgement] = Field(default_factory=dict)
    verdict: Verdict | None = None
    saturation: Verdict | None = None
    departures: list[str] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    on_host: bool = False
    in_tables: bool = False
    published: bool = False

    @property
    def is_over(self) -> bool:
        return self.status not in ("pending", "running")

    @property
    def steady(self) -> bool | None:
        return self.verdict.steady if self.verdict else None

    @property
    def saturated(self) -> bool | None:
        return self.saturation.steady if self.saturation else None

    @property
    def case(self) -> str:
        """What is measured."""
        return self.workload if self.method == "enterprise" else f"{self.method} {self.workload}"

    @property
    def which_repeat(self) -> str:
        return f", repeat {self.repeat}" if self.repeats > 1 else ""

    @property
    def setup(self) -> str:
        """What is compared on one device."""
        return self.format + (f", {self.driver}" if self.driver else "")

    @property
    def title(self) -> str:
        return f"{self.device} on {self.host}, {self.setup}, {self.case}{self.which_repeat}"


class Destination(BaseModel):
    """Where a run is published. The token is never stored."""

    url: str
    org: str
    bucket: str


class Manifest(BaseModel):
    """`nonce` keeps apart, on a host, runs that share an id. `table_bytes` shows whether an append was cut short.

    `traces` are keyed by the path that they were read from.
    """

    format_version: int = FORMAT_VERSION
    run_id: str
    nonce: str
    created: datetime
    status: Literal["running", "ok", "failed"] = "running"
    shortened: bool
    seed: int
    versions: dict[str, str]
    campaign_source: str
    campaign: dict[str, Any]
    job_templates: dict[str, str]
    traces: dict[str, TraceFacts] = Field(default_factory=dict)
    hosts: dict[str, HostRecord]
    devices: list[DeviceRecord]
    tests: list[TestRecord]
    influxdb: Destination | None = None
    table_bytes: dict[str, int] = Field(default_factory=dict)

    def test(self, test_id: str) -> TestRecord:
        return next(test for test in self.tests if test.id == test_id)

    def device_of(self, test: TestRecord) -> DeviceRecord:
        return next(device for device in self.devices if (device.host, device.name) == (test.host, test.device))

    def method_of(self, test: TestRecord) -> Method:
        return METHODS[test.method].model_validate(self.campaign["tests"][test.item])

    def trace_of(self, test: TestRecord) -> TraceFacts | None:
        paths = self.campaign["tests"][test.item].get("traces", [])
        return next((self.traces[path] for path in paths if self.traces[path].name == test.workload), None)

    def identity_of(self, test: TestRecord) -> dict[str, Any]:
        """The columns that all rows of a test share."""
        device = self.device_of(test).found
        return {
            **test.model_dump(include={"host", "device", "format", "driver", "method", "workload", "repeat"}),
            "run": self.run_id,
            "test": test.id,
            "os": self.hosts[test.host].platform["os"],
            "serial": device.serial,
            "firmware": device.firmware,
        }

    def settle_status(self) -> None:
        if not all(test.is_over for test in self.tests):
            self.status = "running"
        else:
            self.status = "ok" if all(test.status in ("ok", "skipped") for test in self.tests) else "failed"
