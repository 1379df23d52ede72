"""Each way in which a SNIA test differs from the specified one."""

from __future__ import annotations

from ..methods.snia import Grid, Snia
from .manifest import DeviceRecord, Manifest
from .test_record import TestRecord

_QUEUING = ("io_uring", "libaio", "posixaio", "windowsaio")


def list_departures(manifest: Manifest, test: TestRecord) -> list[str]:
    """List a test's departures. Until it has started, they follow from the plan."""
    method = manifest.method_of(test)
    if not isinstance(method, Snia):
        return []
    device, layout = manifest.device_of(test), test.layout
    planned = test.planned_erase
    erased_by = (test.erase and test.erase.method) if test.started else planned.name
    is_purged = bool(test.erase and test.erase.purge) if test.started else planned.is_purge
    misfits = [size for size in method.block_sizes if size % layout.sector_size] if isinstance(method, Grid) else []
    rounds_up = method.small_blocks == "round_up" and layout.sector_size > 512
    own: dict[str, str] = next(
        (one.fio_options for one in manifest.campaign.workloads if one.name == test.workload), {}
    )
    conditions = {
        "The target is a file, not a drive.": device.found.kind == "file",
        f"No purge: the erase is {erased_by or 'left out'}.": not is_purged,
        _cache(device, layout.write_cache, method.specified().write_cache): True,
        f"The data is {test.data}, not random.": test.data != "random",
        f"Steps of {', '.join(map(str, misfits))} bytes are skipped, since sectors have {layout.sector_size}.": (
            bool(misfits) and not rounds_up
        ),
        f"Sizes are rounded up to sectors of {layout.sector_size} bytes.": rounds_up,
        f"The engine is {test.engine}, which keeps no queue.": test.engine not in _QUEUING,
        f"The jobs come from the template {method.job_template}.": bool(method.job_template),
        **{f"The jobs have the fio option {name}={value}.": True for name, value in method.fio_options.items()},
        **{f"The workload has the fio option {name}={value}.": True for name, value in own.items()},
    }
    return [*(departure for departure, applies in conditions.items() if departure and applies), *method.departures()]


def _cache(device: DeviceRecord, found: bool | None, specified: bool) -> str:
    words = {True: "on", False: "off"}
    if found is None:
        is_unknown = device.found.kind == "file" or device.survey.no_cache
        return f"The write cache cannot be set or seen; it should be {words[specified]}." if is_unknown else ""
    return "" if found == specified else f"The write cache is {words[found]}, not {words[specified]}."
