"""The drive that a test measured, and all that was done to it and to its host."""

from __future__ import annotations

import json
from collections.abc import Hashable
from dataclasses import asdict, dataclass
from typing import Any

from ...module_utils.schema.cpus import parse_list
from ..campaign.gates import is_meant_by
from ..campaign.model import Campaign
from ..fio import job_files
from ..fio.sections import Surroundings
from ..fio.workloads import USUAL_ALIGN, Workload
from ..methods.base import IMPORTED
from ..methods.matrix import MATRIX
from ..run.differences import without_comments
from ..run.manifest import DeviceRecord, Manifest
from ..run.test_record import TestRecord

UNCONTROLLED = "none, by an earlier ssdlab"

# These keys of a test only name it, say which tests there are, or say what is watched meanwhile.
_NO_SETTINGS = {
    *("name", "workloads", "traces", "formats", "drivers", "devices", "repeats", "origins", "verify"),
    *("watchdog", "max_temperature", "telemetry", "telemetry_interval", "erase_timeout", "erase_stall"),
    *("latency", "align_to_unit"),  # Each load has its own `timing` and `align`.
}


@dataclass(frozen=True)
class Drive:
    """A drive, a file or a volume, under the `name` that it had on its `host`."""

    host: str
    name: str
    serial: str | None
    namespace: int | None
    wwn: str | None
    model: str | None
    firmware: str | None
    driver_version: str | None
    capacity: int
    is_file: bool

    @classmethod
    def from_record(cls, device: DeviceRecord) -> Drive:
        found = device.found
        return cls(
            host=device.host,
            name=device.name,
            serial=found.serial,
            namespace=found.namespace,
            wwn=found.wwn,
            model=found.model,
            firmware=found.firmware,
            driver_version=found.driver_version,
            capacity=found.capacity,
            is_file=found.kind == "file",
        )

    @property
    def identity(self) -> Hashable:
        """Return what is equal for the same drive, wherever and whenever it was tested.

        A namespace that is made anew gets another WWN, so that counts only without a serial.
        """
        if self.serial:
            return "serial", self.serial.lower(), self.namespace
        return ("wwn", self.wwn.lower()) if self.wwn else ("name", self.host, self.name, self.model)

    @property
    def model_or_name(self) -> str:
        return self.model or self.name

    def is_named(self, name: str) -> bool:
        return is_meant_by(name, self.host, self.name)

    @property
    def title(self) -> str:
        return f"{self.name} on {self.host}"


@dataclass(frozen=True)
class Conditions:
    """What was done to a drive and its host, as it came out. What is not known is None.

    - `settings` say how the test prepares and measures, as JSON that has no name and no path.
    - `workload` is the definition of the load's workload, likewise. A matrix has one only for those of the user's own.
    - `asked_write_cache` is what the format asked for, and `write_cache` what the drive then had.
    - `driver` is one of the campaign's `drivers`, and `origin` is that of the test's generators.
    - `unit` is the drive's indirection unit, and `aligns_to_unit` says whether the user's own loads were fitted to it.
    - `filesystem` is that on a single drive, with its options.
    - `given_cpus` counts the device's `cpus`.
    - `cpu_control` says what ssdlab did to the host's CPUs, or is `UNCONTROLLED` for a version that did nothing.
    """

    settings: str
    workload: str
    is_imported: bool
    is_filled: bool
    capacity: int
    sector_size: int
    protection: int
    asked_write_cache: bool | None
    write_cache: bool | None
    power_state: int | None
    engine: str | None
    is_polled: bool
    system: str | None
    driver: str | None
    origin: str | None
    cpu_control: str | None
    given_cpus: int | None
    unit: int = USUAL_ALIGN
    aligns_to_unit: bool = True
    filesystem: str | None = None


def conditions_by_test(manifest: Manifest) -> dict[str, Conditions]:
    """Return what all loads of a test have in common."""
    campaign = manifest.campaign.resolved()
    asked = {one.name: one.write_cache for one in campaign.formats}
    cases = {(test.item, test.workload): test for test in manifest.tests}
    settings = {case: json.dumps(_settings(manifest, campaign, test), sort_keys=True) for case, test in cases.items()}
    workloads = {case: json.dumps(_workload(manifest, campaign, test), sort_keys=True) for case, test in cases.items()}
    found = {}
    for test in manifest.tests:
        layout, system = test.layout, manifest.hosts[test.host].platform["os"]
        found[test.id] = Conditions(
            settings=settings[test.item, test.workload],
            workload=workloads[test.item, test.workload],
            is_imported=test.method == IMPORTED,
            is_filled=test.is_filled,
            capacity=layout.capacity,
            sector_size=layout.sector_size,
            protection=layout.protection,
            asked_write_cache=asked.get(test.format),
            write_cache=layout.write_cache,
            power_state=layout.power_state,
            engine=None if test.engine == "unknown" else test.engine,
            is_polled=campaign.tests[test.item].polling,
            system=str(system) if system else None,
            driver=test.driver,
            origin=test.origin,
            cpu_control=_describe_cpu_control(test),
            given_cpus=len(parse_list(cpus)) if (cpus := manifest.device_of(test).entry.cpus) else None,
            unit=layout.indirection_unit or USUAL_ALIGN,
            aligns_to_unit=campaign.tests[test.item].align_to_unit,
            filesystem=test.filesystem,
        )
    # Equal conditions are one object, which is quick to compare.
    shared = {one: one for one in found.values()}
    return {test_id: shared[one] for test_id, one in found.items()}


def _describe_cpu_control(test: TestRecord) -> str | None:
    """Return None for a test that changed nothing, and for one that has not run."""
    if test.cpu_setup is None:
        return UNCONTROLLED if test.status == "ok" and test.method != IMPORTED else None
    return " and ".join(test.cpu_setup.changes) or None


def _settings(manifest: Manifest, campaign: Campaign, test: TestRecord) -> dict[str, object]:
    """Return what a test's settings mean, with the defaults of those that its version did not write."""
    method, trace = campaign.tests[test.item], manifest.trace_of(test)
    lists = {*method.LOAD_LISTS, "interval"} if method.LOAD_LISTS else set()
    # Polling is among the conditions.
    settings = method.model_dump(mode="json", exclude={*_NO_SETTINGS, *lists, "polling"})
    if "fill" in settings:
        # Whether it fills can depend on the device, so each test has that among its conditions.
        del settings["fill"]["when"]
    if settings["volume"]:
        del settings["volume"]["name"]
    # Its type and its options are among the conditions, and a file target has none.
    settings["filesystem"] = method.filesystem.file_size if method.filesystem else None
    own = {one.name: one for one in campaign.workloads if one.name in method.named_workloads()}
    if writer := own.get((settings.get("precondition") or {}).get("workload", "")):
        settings["precondition"]["workload"] = define_workload(writer, manifest)
    return {
        **settings,
        "trace": trace and trace.model_dump(mode="json", include={"sha256", "format", "action", "layout", "span_s"}),
        "job_template": _lines_of(manifest.job_templates.get(method.job_template or "", "")),
    }


def _workload(manifest: Manifest, campaign: Campaign, test: TestRecord) -> object:
    is_one_workload = test.method != MATRIX and test.workload in campaign.tests[test.item].named_workloads()
    return define_workload(campaign.all_workloads()[test.workload], manifest) if is_one_workload else None


def define_own_workloads(manifest: Manifest) -> dict[str, str]:
    """Return each workload that the campaign defines and a matrix uses, as `Conditions` has it."""
    used = {name for test in manifest.campaign.tests if test.method == MATRIX for name in test.named_workloads()}
    own = (one for one in manifest.campaign.workloads if one.name in used)
    return {one.name: json.dumps(define_workload(one, manifest), sort_keys=True) for one in own}


def _lines_of(text: str) -> list[str]:
    return list(without_comments(text).values())


def define_workload(workload: Workload, manifest: Manifest) -> dict[str, Any]:
    """Return what a workload does, whatever it, its jobs and its job file are called."""
    unnamed: Any = {"name": True, "variables": True, "jobs": {"__all__": {"name"}}}
    found = workload.model_dump(mode="json", exclude=unnamed)
    # A load has the alignment and the size that it came to.
    del found["rated_as"], found["rates"]
    for item in (found, *found["jobs"]):
        item["align"] = item["align"] or USUAL_ALIGN
    if workload.job_file:
        found["job_file"] = _stages(manifest.job_templates[workload.job_file], workload)
    return {**found, "shape": workload.shape, "is_two_way": workload.is_two_way}


def _stages(text: str, workload: Workload) -> object:
    """Return the jobs of a job file. One that an earlier version ran, and this one refuses, goes by its text."""
    try:
        stages = list(map(asdict, job_files.read(text, workload, Surroundings()).stages))
    except ValueError:
        return {"lines": _lines_of(text), "variables": workload.variables}
    names: dict[str, int] = {}
    for stage in stages:
        del stage["name"]
        for job in stage["jobs"]:
            del job["name"], job["as_written"]["origin"]
            if job["files"]:
                job["files"]["name"] = names.setdefault(job["files"]["name"], len(names))
            if stage["runtime_s"]:
                del job["as_written"]["runtime_s"]
    return stages
