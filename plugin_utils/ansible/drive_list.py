"""A host's drives as discovery prints them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from ...module_utils.disks import block
from ...module_utils.schema import display
from ...module_utils.schema.inspection import Discovered
from ...module_utils.schema.io_paths import IoPaths
from ...module_utils.schema.survey import Survey


def describe(host: str, drives: list[Discovered]) -> str:
    usable = [drive for drive in drives if not drive.off_limits]
    blocks = [f"{host}: {display.count(len(drives), 'drive')}, {len(usable)} free to test", *map(_drive, drives)]
    if usable:
        lines = [f"  - {{{block.flow_text(keys)}, destroy_data: false}}" for keys in entries(usable)]
        advice = f"# For {host}. Keep the drives to test, and allow each to be erased with destroy_data: true."
        blocks.append("\n".join([advice, "lab_devices:", *lines]))
    return "\n\n".join(blocks) + "\n"


def entries(drives: list[Discovered]) -> Iterator[dict[str, str | int]]:
    taken: set[str] = set()
    for drive in drives:
        device = drive.device
        stem = re.sub(r"[^a-z0-9]+", "-", (device.model or re.split(r"[/\\]", device.path)[-1]).lower()).strip("-")
        names = (
            f"{stem or 'drive'}-{number}" if number > 1 else stem or "drive" for number in range(1, len(drives) + 2)
        )
        name = next(name for name in names if name not in taken)
        taken.add(name)
        yield {"name": name, **drive.identity, **({"vendor": drive.vendor} if drive.vendor else {})}


def _drive(drive: Discovered) -> str:
    device, link = drive.device, drive.link
    names = {key: getattr(device, key) for key in ("serial", "namespace", "wwn", "firmware")}
    place = {
        "driver": " ".join(filter(None, (device.driver, device.driver_version))) or None,
        "PCIe": link and link.current + ("" if link.current == link.best else f" (of {link.best})"),
        "NUMA node": device.numa_node,
    }
    rows = {
        "Off limits": drive.off_limits,
        "Identity": _pairs(names),
        "Attached": _pairs(place),
        "Capacity": f"{display.decimal_size(device.capacity)} ({device.capacity:,} bytes)",
        "Holds": "; ".join(drive.holds),
        "Also at": ", ".join(drive.other_paths),
        **(_abilities(drive.survey) if drive.survey else {}),
        **(_io_paths(drive.survey.io_paths) if drive.survey and drive.survey.io_paths else {}),
        "Unknown": drive.problem,
    }
    lines = [f"  {heading:<11}{text}" for heading, text in rows.items() if text]
    return "\n".join(
        "".join(filter(str.isprintable, line)) for line in [f"{device.path}  {device.model or ''}".strip(), *lines]
    )


def _abilities(survey: Survey) -> dict[str, str | None]:
    shape, factory = survey.shape, survey.factory_capacity
    formats = survey.sector_formats
    sizes = [
        ", ".join(dict.fromkeys(str(item.size) for item in formats if bool(item.protection) == on)) for on in (0, 1)
    ]
    methods = [method for method in survey.erase_methods if method.advertised]
    blocked = {method.blocked: None for method in methods if method.blocked}
    presets = f"presets {', '.join(survey.presets)}" if survey.presets else None
    no_resize = "a restricted range" + (f", because {survey.no_resize}" if survey.no_resize else "")
    if survey.resizable_by:
        no_resize = f"a restricted range; with `resize: {survey.resizable_by}`, the drive itself"
    erases = [f"{method.name} (blocked)" if method.blocked else method.name for method in methods]
    return {
        "Failed": survey.failure,
        "Factory": f"{factory:,} bytes, so it has been resized" if factory not in (None, shape.capacity) else None,
        "Sectors": f"{shape.sectors}; it offers {sizes[0]}" + (sizes[1] and f", and {sizes[1]} with protection"),
        "Unit": f"it gives an indirection unit of {display.size(unit)}" if (unit := survey.indirection_unit) else None,
        "Cache": {True: "on", False: "off", None: None}[shape.write_cache],
        "Erase": ", ".join(erases) or "none; with `erase: overwrite`, it is overwritten, which is no purge",
        "Blocked": "; ".join(blocked),
        "Resize": ", ".join(filter(None, (survey.resize, presets))) or no_resize,
    }


def _io_paths(offered: IoPaths) -> dict[str, str | None]:
    """Return the rows of a drive that offers more than ordinary I/O."""
    generic = f"passthrough by {offered.generic}, in blocks of up to {display.size(offered.largest_transfer)}"
    ways = (None if offered.no_passthrough else generic, None if offered.no_polling else "polling")
    handles = f"on, with {display.count(len(offered.placement_handles), 'placement handle')}"
    return {
        "I/O": "; ".join(filter(None, ways)),
        "FDP": (offered.no_placement or handles) if offered.has_fdp else None,
    }


def _pairs(facts: Mapping[str, object]) -> str:
    return ", ".join(f"{name} {value}" for name, value in facts.items() if value is not None)
