"""Expanding a campaign into the tests of one host."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from ...module_utils.preparation import erasing
from ...module_utils.schema import layout
from ...module_utils.schema.erasure import NONE
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.survey import EraseMethod, Survey
from ..config.formats import FormatItem
from ..methods.base import Method
from ..methods.volumes import VolumeItem
from ..runs.manifest import DeviceRecord, HostRecord
from ..runs.test_record import TestRecord
from ..runs.volumes import Member
from . import names, volumes
from .loading import Loaded


def format_for(item: FormatItem, test: Method, survey: Survey) -> FormatItem:
    """Return the campaign's format, with the cache as the method would have it."""
    is_open = item.write_cache is None and survey.shape.write_cache is not None and not survey.no_cache
    return item.model_copy(update={"write_cache": test.preferred_write_cache()}) if is_open else item


class Expansion:
    """Turn a campaign's items into the tests of one host.

    `rigs` holds the host and its `clients`. `volumes` fills up as `tests` is read.
    """

    def __init__(
        self, loaded: Loaded, host: str, rigs: Mapping[str, HostRecord], clients: list[str], devices: list[DeviceRecord]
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
            for name in (name for name in devices if name in (test.devices or devices)):
                prepared = self._prepare(name, test, wanted)
                facts = {"layout": prepared.layout, "planned_erase": prepared.planned_erase, "repeat": repeat}
                yield self._record(name, driver, item, wanted, workload, **facts)

    def _on_volume(self, driver: str | None, item: int, test: Method, asked: VolumeItem) -> Iterator[TestRecord]:
        name = asked.name
        origins: Sequence[str | None] = test.driven_from() or [None]
        with self._blaming(f"volume {name!r}"):
            devices = [self._devices[one] for one in volumes.member_names(test, list(self._devices))]
            if devices and name in self._devices:
                raise LabError("a device has that name too; give the volume another `name`")
            teams = {
                one: volumes.generators(test, one, self._host, self._rigs, self._clients) for one in origins if devices
            }
        for (wanted, workload, repeat), origin in itertools.product(self._cases(test), teams):
            members = [self._prepare(device.name, test, wanted) for device in devices]
            with self._blaming(f"volume {name!r} in format {wanted.name!r}"):
                sizes = [len(team) or 1 for team in teams.values()]
                volume = volumes.record(asked, members, devices, self._system, sizes)
                if test.trace_files() and volume.design.targets > 1:
                    raise LabError("a trace is replayed on one target; use a stripe, raw or with one file")
            self.volumes.setdefault(name, volumes.as_device(name, volume, devices))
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
    def _blaming(self, subject: str) -> Iterator[None]:
        try:
            yield
        except LabError as error:
            raise LabError(f"{self._loaded.source}: host {self._host}: {subject}: {error}") from None


def _erase_method(device: DeviceRecord, test: Method, *, is_used: bool) -> EraseMethod:
    """Choose the erase of one test. An erase that another host did counts for the drive's first test."""
    if device.entry.read_only:
        if test.volume or test.require_purge:
            raise LabError("it has `read_only: true`, so it can neither be in a volume nor meet `require_purge`")
        return EraseMethod(NONE)
    survey = device.survey.once_used() if is_used else device.survey
    try:
        return erasing.choose(device.entry, survey, test.erase_request(whole=True))
    except LabError as error:
        if survey == device.survey:
            raise
        raise LabError(f"its preparation counts for one test, and for the next {error}") from None
