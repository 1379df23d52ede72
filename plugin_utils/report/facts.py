"""The report's tables of plain facts: the platform, and how each test was prepared and judged."""

from __future__ import annotations

from collections import defaultdict

import polars as pl

from ...module_utils.schema import display
from ...module_utils.schema.cpus import CpuSetup
from ...module_utils.schema.layout import Layout
from ..analysis import words
from ..analysis.results import Results, Table
from ..methods.base import IMPORTED
from ..results import frames
from ..run import attempts
from ..run.manifest import Manifest
from ..run.test_record import Generator, RigSettings, TestRecord
from .series import Series

_HOST_SETTINGS = {
    "iommu": "IOMMU",
    "pcie_aspm": "ASPM",
    "pcie_payload_bytes": "PCIe payload (bytes)",
    "cpu_mitigations": "Mitigations",
}


def hosts(manifest: Manifest) -> Table:
    runners: list[TestRecord | Generator] = [
        *manifest.tests,
        *(one for test in manifest.tests for one in test.generators),
    ]
    engines_of: dict[str, set[str]] = defaultdict(set)
    for one in runners:
        engines_of[one.host].add(one.engine)
    rows: list[tuple[object, ...]] = []
    for name, host in {**manifest.hosts, **manifest.clients}.items():
        facts = host.platform
        memory = f"{int(facts['memory_bytes']) / 2**30:.1f} GiB" if facts["memory_bytes"] else None
        engines = ", ".join(sorted(engines_of[name]))
        system = (facts["distribution"] or facts["os"], facts["kernel"])
        rows.append(
            (name, facts["cpu"], facts["cpu_threads"], memory, facts["board"], *system, host.fio.version, engines)
        )
    return Table(("Host", "CPU", "CPU threads", "Memory", "Board", "OS", "Kernel", "fio", "Engine"), rows)


def devices(manifest: Manifest) -> Table:
    rows: list[tuple[object, ...]] = []
    for device in (device for device in manifest.devices if not device.members):
        found = device.found
        driver = " ".join(filter(None, (found.driver, found.driver_version))) or None
        model = "a file" if found.kind == "file" else found.model
        identity = (found.path, model, found.serial, found.firmware, driver)
        rows.append(
            (
                device.host,
                device.name,
                *identity,
                f"{found.capacity:,}" if found.capacity else None,
                found.sector_size or None,
            )
        )
    headings = ("Host", "Device", "Path", "Model", "Serial", "Firmware", "Driver", "Capacity (bytes)", "Sector")
    return Table(headings, rows, numeric=headings[-2:])


def formats(manifest: Manifest) -> Table:
    rows: dict[tuple[object, ...], None] = {
        (
            test.host,
            one.name,
            test.format,
            _overprovisioning(one.layout),
            one.layout.describe() if one.layout.capacity else None,
        ): None
        for test in manifest.tests
        for one in test.prepared
    }
    return Table(("Host", "Device", "Format", "Spare, of raw / usable", "Layout"), list(rows))


def volumes(manifest: Manifest) -> Table:
    rows = dict.fromkeys((test.host, test.device, test.volume.describe()) for test in manifest.tests if test.volume)
    return Table(("Host", "Volume", "Made of"), list(rows))


def conditions(manifest: Manifest) -> Table:
    any_together = any(test.together for test in manifest.tests)
    rows: list[tuple[object, ...]] = [
        (
            test.host,
            test.device,
            test.setup,
            test.case + test.which_repeat + (f", attempt {test.attempt}" if test.kept or test.earlier else ""),
            None if test.method == IMPORTED else words.erasure(test.erase),
            words.steadiness(test.verdict),
            "not sought in a burst" if test.method == "burst" else words.saturation(test.saturation),
            *([", ".join(manifest.test(other).device for other in test.together)] if any_together else []),
        )
        for last in manifest.tests
        for test in (*attempts.list_kept(manifest, last), last)
    ]
    headings = ("Host", "Device", "Format", "Workload", "Erase", "Steady state", "Saturation")
    return Table((*headings, "Together with") if any_together else headings, rows)


def settings(manifest: Manifest) -> Table:
    """Return a table with a row for each device and each set of conditions that it was tested under."""
    rows: dict[tuple[object, ...], None] = {}
    members = [(test, member) for test in manifest.tests for member in test.prepared if member.conditions]
    known = {key: title for key, title in _HOST_SETTINGS.items() if any(one.conditions.get(key) for _, one in members)}
    for test, one in members:
        get = one.conditions.get
        module = " ".join(str(part) for part in (get("driver"), get("driver_version")) if part)
        driver = f"{test.driver}: {module}" if test.driver else module or None
        place = (
            _link(one.conditions),
            get("numa_node"),
            _cpus(test.cpu_setup, manifest.device_of(test, one.name).found.cpus),
        )
        power = (get("power_state"), _watts(get("power_limit_w")), _watts(get("slot_power_limit_w")))
        costs = (_sleep(test.cpu_setup), *(get(key) for key in known))
        rows[(test.host, one.name, driver, get("io_scheduler"), get("cpu_governor"), *place, *power, *costs)] = None
    headings = (
        "Host",
        "Device",
        "Driver",
        "I/O scheduler",
        "CPU governor or power plan",
        "PCIe link",
        "NUMA node",
        "CPUs used",
    )
    return Table((*headings, "Power state", "Its limit", "Slot's limit", "CPU sleep", *known.values()), list(rows))


def _link(conditions: RigSettings) -> object:
    own, above = conditions.get("pcie_link"), conditions.get("pcie_uplink")
    return f"{own}, behind {above}" if above else own


def _cpus(setup: CpuSetup | None, of_node: str | None) -> str:
    """A test without a setup is of an earlier version, which kept fio on the CPUs of the drive's node."""
    if setup is None:
        return of_node or "all"
    parts = [f"one each for up to {display.count(setup.own_cpus, 'thread')}"] if setup.own_cpus else []
    if setup.shared_by > setup.own_cpus:
        parts.append(f"the node's for up to {display.count(setup.shared_by, 'thread')}")
    return ", else ".join([*parts, setup.given or "all"])


def _sleep(setup: CpuSetup | None) -> str:
    return f"wakes within {setup.wake_limit_us} µs" if setup and setup.wake_limit_us else "as the host has it"


def health(results: Results) -> Table:
    """Return a table with a row for each drive of each test, and only the columns that any drive has."""
    written = {"Host": "host_bytes_written", "Flash": "flash_bytes_written"}
    columns = {
        "Highest °C": pl.col("temperature_c").max(),
        "Throttled (s)": pl.when(pl.col("throttled").is_not_null().any()).then(
            (pl.col("duration_s") * pl.col("throttled")).sum()
        ),
        "Mean W": pl.col("power_w").mean(),
        "Wear (%)": pl.col("wear_pct").max(),
        "Media errors": pl.col("media_errors").max(),
        **{f"{name} GB written": pl.col(column).max() / 1e9 for name, column in written.items()},
        "Write amplification": pl.col("write_amplification").drop_nulls().last(),
        "Highest host CPU (%)": pl.col("host_cpu_pct").max(),
        "Highest host memory (%)": pl.col("host_memory_pct").max(),
    }
    tests = [test for test in results.manifest.tests if test.id in results.telemetry]
    found = []
    if tests:
        samples = frames.stack([results.telemetry[test.id] for test in tests])
        by_drive = samples.group_by(frames.PART, "drive", maintain_order=True).agg(**columns)
        found = [(tests[row[frames.PART]], row) for row in by_drive.to_dicts()]
    known = tuple(name for name in columns if any(row[name] is not None for _, row in found))
    rows: list[tuple[object, ...]] = [
        (
            test.host,
            row["drive"] or test.device,
            test.setup,
            test.case + test.which_repeat,
            *(_reading(row[name]) for name in known),
        )
        for test, row in found
    ]
    return Table(("Host", "Device", "Format", "Workload", *known), rows if known else [], known, "Telemetry")


def _reading(value: float | None) -> str | None:
    return None if value is None else f"{value:,.0f}" if float(value).is_integer() else words.number(value)


def points(results: Results, members: list[Series]) -> Table:
    rows: list[tuple[object, ...]] = [
        (
            member.name,
            point.phase,
            point.round,
            words.step(point),
            *words.figures(point),
            point.status,
            point.note.text if point.note else "",
        )
        for member in members
        for point in results.points[member.test.id]
    ]
    return Table(("Series", "Phase", "Round", "Load", *words.NUMERIC, "Status", "Notes"), rows, words.NUMERIC)


def _watts(value: object) -> str | None:
    return f"{value:g} W" if value else None


def _overprovisioning(layout: Layout) -> str | None:
    if layout.overprovisioning_of_raw_pct is None:
        return None
    return f"{layout.overprovisioning_of_raw_pct:.1f}% / {layout.overprovisioning_of_usable_pct:.1f}%"
