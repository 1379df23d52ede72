"""Expanding a campaign into the tests of each host."""

from __future__ import annotations

import itertools
import platform
import secrets
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ...module_utils.devices import layout
from ...module_utils.devices.survey import EraseMethod, Survey
from ...module_utils.lab_error import LabError
from ...module_utils.preparation import erase
from .. import collection
from ..campaigns.formats import FormatItem
from ..campaigns.load import Loaded
from ..campaigns.model import Campaign
from ..inputs.validation import unknown
from ..jobs.compile import Recipe
from ..methods.base import Method
from ..results.manifest import DeviceRecord, HostRecord, Manifest, TestRecord
from ..traces import facts as trace_facts
from ..traces.facts import TraceFacts
from . import names


def plan(loaded: Loaded, rigs: Mapping[str, Mapping[str, Any]], run_id: str, ansible_version: str) -> Manifest:
    """`rigs` is what the `rig` role found on each host."""
    hosts = {host: HostRecord.model_validate(facts) for host, facts in rigs.items()}
    devices = [
        DeviceRecord(host=host, name=name, **device)
        for host, facts in rigs.items()
        for name, device in facts["devices"].items()
    ]
    tests = [test for host in hosts for test in _tests_of(host, hosts[host], devices, loaded)]
    if not tests:
        raise LabError(f"{loaded.source}: no test selects a device of the hosts in this run")
    campaign = loaded.campaign
    paths = (path for test in campaign.tests for path in test.trace_paths().values())
    return Manifest(
        run_id=run_id,
        nonce=secrets.token_hex(4),
        created=datetime.now(UTC),
        shortened=any(test.shortened for test in tests),
        seed=secrets.randbits(31) if campaign.seed is None else campaign.seed,
        versions={"ssdlab": collection.VERSION, "ansible_core": ansible_version, "python": platform.python_version()},
        campaign_source=loaded.source,
        campaign=campaign.model_dump(mode="json"),
        job_templates=loaded.templates,
        traces={path: _scan(loaded, path) for path in dict.fromkeys(paths)},
        hosts=hosts,
        devices=devices,
        tests=tests,
    )


def check_selections(loaded: Loaded, device_names: set[str]) -> None:
    for item, test in enumerate(loaded.campaign.tests):
        for name in test.devices or []:
            if name not in device_names:
                problem = unknown("device", name, sorted(device_names))
                raise LabError(f"{loaded.source}: tests[{item}].devices: {problem}")


def recipes(manifest: Manifest, tests: list[TestRecord]) -> list[Recipe]:
    """Tests' steps are not stored: they follow from the manifest."""
    loaded = Loaded(manifest.campaign_source, Campaign.model_validate(manifest.campaign), manifest.job_templates)
    return [
        Recipe(
            loaded,
            test.item,
            test.workload,
            manifest.device_of(test).found,
            test.layout,
            test.engine,
            seed=f"{manifest.seed}/{test.id}",
            trace=manifest.trace_of(test),
        )
        for test in tests
    ]


def skip_reason(recipe: Recipe) -> str | None:
    """A test whose measured steps are all impossible is not worth an erase."""
    reasons = [step.skip for phase in recipe.planned() for step in phase.steps if step.measured]
    return reasons[0] if all(reasons) else None


def format_for(item: FormatItem, test: Method, survey: Survey) -> FormatItem:
    """The campaign's format, with the cache as the method would have it."""
    is_open = item.write_cache is None and survey.shape.write_cache is not None and not survey.no_cache
    return item.model_copy(update={"write_cache": test.preferred_write_cache()}) if is_open else item


def _scan(loaded: Loaded, path: str) -> TraceFacts:
    try:
        return trace_facts.scan(Path(path))
    except LabError as error:
        raise LabError(f"{loaded.source}: trace {error}") from None


def _tests_of(host: str, rig: HostRecord, devices: list[DeviceRecord], loaded: Loaded) -> Iterator[TestRecord]:
    """Drivers change least often, since that can take a reboot."""
    campaign, numbers = loaded.campaign, itertools.count(1)
    own = [device for device in devices if device.host == host]
    system, used = str(rig.platform["os"]), set()
    drivers = [driver.name for driver in campaign.drivers if driver.for_system(system)] or [None]
    if campaign.drivers and drivers == [None]:
        key = "a `windows` section" if system == "windows" else "a `module`"
        raise LabError(f"{loaded.source}: host {host}: no driver is for {system.capitalize()}; give one {key}")
    for driver, device, (item, test) in itertools.product(drivers, own, enumerate(campaign.tests)):
        if device.name not in (test.devices or [device.name]) or driver not in (test.drivers or drivers):
            continue
        repeats = range(1, test.repeats + 1)
        for wanted, workload, repeat in itertools.product(campaign.formats_of(test), test.cases(), repeats):
            try:
                erasing = _erase_method(device, test, is_used=device.name in used)
                resolved = layout.resolve(format_for(wanted, test, device.survey).wanted(), device.entry, device.survey)
            except LabError as error:
                raise LabError(f"{loaded.source}: host {host}: device {device.name!r}: {error}") from None
            used.add(device.name)
            method = test.method if test.method != "enterprise" else None
            words = filter(None, (device.name, wanted.name, driver, method, workload))
            yield TestRecord(
                id=names.test_id(host, next(numbers), *words),
                host=host,
                device=device.name,
                format=wanted.name,
                driver=driver,
                method=test.method,
                workload=workload,
                item=item,
                repeat=repeat,
                repeats=test.repeats,
                layout=resolved,
                engine=rig.fio.engines[test.engine],
                shortened=test.is_shortened(),
                planned_erase=erasing,
            )


def _erase_method(device: DeviceRecord, test: Method, *, is_used: bool) -> EraseMethod:
    """An erase that another host did counts for the drive's first test."""
    survey = device.survey.once_used() if is_used else device.survey
    try:
        return erase.choose(device.entry, survey, test.erase_request(whole=True))
    except LabError as error:
        if survey == device.survey:
            raise
        raise LabError(f"its preparation counts for one test, and for the next {error}") from None
