"""What an NVMe drive says of itself. The offsets are those of Identify, the SMART log and the OCP's extended log."""

from __future__ import annotations

import struct
from collections.abc import Callable
from dataclasses import dataclass

from .health import read_fields
from .survey import INDIRECTION_UNITS, PROTECTION_BYTES, Sectors

IDENTIFY_BYTES = 4096

_EXTENDED_METADATA = 0x10
# A namespace that is within this share of the drive's total capacity is the whole drive.
_WHOLE_WITHIN = 0.01

Reading = dict[str, float]

LOG_BYTES = 512
SMART, OCP = 0x02, 0xC0
FDP_FEATURE = 0x1D
WARNINGS = (
    "its spare blocks are low",
    "its temperature is beyond a threshold",
    "its reliability is degraded",
    "it has become read-only",
    "its backup of volatile memory has failed",
)

_DATA_UNIT = 512_000
_OCP_GUID = bytes.fromhex("c5af1028eabff2a49c4f6f7cc914d5af")
_WATTS = {1: 0.0001, 2: 0.01}

# The first byte and the size of each counter of health.
_SMART_COUNTERS = {
    "spare_pct": (3, 1),
    "wear_pct": (5, 1),
    "power_cycles": (112, 16),
    "unsafe_shutdowns": (144, 16),
    "media_errors": (160, 16),
}
_OCP_COUNTERS = {
    "bad_user_blocks": (32, 6),
    "bad_system_blocks": (40, 6),
    "xor_recoveries": (48, 8),
    "uncorrectable_reads": (56, 8),
    # These are the detected errors. The next four bytes count those that were corrected.
    "end_to_end_errors": (72, 4),
    "pcie_correctable_errors": (104, 8),
    "incomplete_shutdowns": (112, 4),
    "capacitor_health_pct": (128, 2),
    "plp_starts": (160, 16),
}
_OCP_COUNTERS_FROM_VERSION_3 = {**_OCP_COUNTERS, "link_retrainings": (192, 8)}


@dataclass(frozen=True)
class Identity:
    """What ssdlab needs of Identify Controller. A firmware image is sent in pieces of `firmware_piece_bytes`."""

    serial: str
    model: str
    firmware: str
    controller_id: int
    formats: bool
    formats_crypto: bool
    format_reaches_all: bool
    erase_reaches_all: bool
    sanitizes_block: bool
    sanitizes_crypto: bool
    manages_namespaces: bool
    tells_granularity: bool
    lists_uuids: bool
    has_storage_tags: bool
    places_data: bool
    may_hide_namespaces: bool
    has_write_cache: bool
    takes_firmware: bool
    firmware_piece_bytes: int
    total_bytes: int
    unallocated_bytes: int
    power_limits_w: list[float]
    working_power_states: list[int]

    @classmethod
    def parse(cls, page: bytes) -> Identity:
        cmic, ctratt, oacs = page[76], number(page, 96, 4), number(page, 256, 2)
        npss, fwug, sanicap, nn, fna, vwc = page[263], page[319], page[328], number(page, 516, 4), page[524], page[525]
        states = range(2048, 2048 + 32 * min(npss + 1, 32), 32)
        return cls(
            serial=_text(page[4:24]),
            model=_text(page[24:64]),
            firmware=_text(page[64:72]),
            controller_id=number(page, 78, 2),
            formats=bool(oacs & 2),
            formats_crypto=bool(oacs & 2 and fna & 4),
            format_reaches_all=bool(fna & 1),
            erase_reaches_all=bool(fna & 3),
            sanitizes_block=bool(sanicap & 2),
            sanitizes_crypto=bool(sanicap & 1),
            manages_namespaces=bool(oacs & 8),
            tells_granularity=bool(ctratt & 0x80),
            lists_uuids=bool(ctratt & 0x200),
            has_storage_tags=bool(ctratt & 1 << 15),
            places_data=bool(ctratt & 1 << 19),
            may_hide_namespaces=bool(cmic & 2 and not oacs & 8 and nn > 1),
            has_write_cache=bool(vwc & 1),
            takes_firmware=bool(oacs & 4),
            firmware_piece_bytes=4096 * (fwug if 0 < fwug < 255 else 1),
            total_bytes=number(page, 280, 16),
            unallocated_bytes=number(page, 296, 16),
            power_limits_w=[number(page, state, 2) / (10_000 if page[state + 3] & 1 else 100) for state in states],
            working_power_states=[index for index, state in enumerate(states) if not page[state + 3] & 2],
        )

    def is_filled_by(self, namespace_bytes: int, grain: int = 1) -> bool:
        """Tell whether a namespace of that size is the whole drive.

        Factory namespaces can be a little under the total.
        """
        return namespace_bytes >= self.total_bytes * (1 - _WHOLE_WITHIN) or self.unallocated_bytes < grain


@dataclass(frozen=True)
class Namespace:
    """What ssdlab needs of Identify Namespace. A format's `code` is FLBAS, with DPS in the byte above.

    `format_left_pct` is how much of a running Format NVM is left. It is 0 if none runs, or if the drive does not tell.
    `indirection_unit` is in bytes, if the drive gives one.
    """

    blocks: int
    sectors: Sectors
    formats: list[Sectors]
    sharing: int
    ana_group: int
    nvm_set: int
    endurance_group: int
    format_left_pct: int
    indirection_unit: int | None = None

    @classmethod
    def parse(cls, page: bytes) -> Namespace:
        nlbaf, flbas, mc, dpc, dps, nmic, _, fpi = page[25:33]
        # Each is a metadata size, a power of two for the data size, and a rank in performance.
        layouts = list(struct.iter_unpack("<HBB", page[128:384]))

        def sectors(flbas: int, dps: int) -> Sectors:
            metadata, power, _ = layouts[format_index(flbas)]
            # Drives differ in what they say of the place of metadata that is not there.
            flbas, dps = flbas if metadata else flbas & ~_EXTENDED_METADATA, dps if dps & 7 else 0
            return Sectors(2**power, dps & 7, metadata, flbas | dps << 8)

        # Linux takes metadata in a buffer of its own, and inline only if it is all protection information.
        inline = 0 if mc & 2 else _EXTENDED_METADATA
        position = 0 if dpc & 0x10 else 8
        formats = []
        for index, (metadata, power, _) in sorted(enumerate(layouts[: nlbaf + 1]), key=lambda item: item[1][2] & 3):
            code = index & 0xF | index >> 4 << 5
            if power in (9, 12) and not metadata:
                formats.append(sectors(code, 0))
            elif power in (9, 12) and metadata == PROTECTION_BYTES:
                kinds = (kind for kind in (1, 2, 3) if dpc >> (kind - 1) & 1)
                formats += [sectors(code | inline, kind | position) for kind in kinds]
        return cls(
            blocks=number(page, 0, 8),
            sectors=sectors(flbas, dps),
            formats=formats,
            sharing=nmic,
            ana_group=number(page, 92, 4),
            nvm_set=number(page, 100, 2),
            endurance_group=number(page, 102, 2),
            format_left_pct=fpi & 0x7F if fpi & 0x80 else 0,
            indirection_unit=_read_indirection_unit(page, sectors(flbas, dps).size),
        )


def _read_indirection_unit(page: bytes, sector_size: int) -> int | None:
    """NPWG and NPWA count sectors from 0, and hold only if bit 4 or 5 of NSFEAT is set.

    Only OCP makes NPWG the unit. Other drives give a flash page there with a smaller alignment, so the lesser counts.
    """
    unit = (min(number(page, 64, 2), number(page, 66, 2)) + 1) * sector_size
    return unit if page[24] & 0x30 and unit in INDIRECTION_UNITS else None


def format_index(flbas: int) -> int:
    return flbas & 0xF | (flbas >> 5 & 3) << 4


def granularities(page: bytes, flbas: int) -> tuple[int, int]:
    """Return the steps of a namespace's size and of its capacity, from a Namespace Granularity List, or 0 for none."""
    index = format_index(flbas) if page[0] & 1 else 0
    first = 32 + 16 * index
    return (number(page, first, 8), number(page, first + 8, 8)) if index <= page[4] else (0, 0)


def number(page: bytes, first: int, size: int) -> int:
    return int.from_bytes(page[first : first + size], "little")


def _text(field: bytes) -> str:
    return field.decode("ascii", "replace").strip(" \0")


class Logs:
    """Read a drive's health from its logs.

    `page` gets a log from the drive, or raises OSError.
    """

    def __init__(self, page: Callable[[int], bytes]) -> None:
        self._page = page
        self._has_ocp: bool | None = None

    def read(self) -> Reading:
        found = smart(self._page(SMART))
        # Each refusal is an entry in the drive's error log, so a drive without it is asked only once.
        if self._has_ocp is not False:
            try:
                extended = ocp(self._page(OCP))
            except OSError:
                extended = {}
            self._has_ocp = self._has_ocp or bool(extended)
            found.update(extended)
        return found


def smart(page: bytes) -> Reading:
    # A page that is all 00h or all FFh was not filled in by the drive.
    if len(page) < LOG_BYTES or page[:LOG_BYTES] in (bytes(LOG_BYTES), b"\xff" * LOG_BYTES):
        return {}
    found: Reading = {
        **read_fields(page, _SMART_COUNTERS),
        "critical_warning": page[0],
        "host_bytes": number(page, 48, 16) * _DATA_UNIT,
        "host_writes": number(page, 80, 16),
        # Entries into, and seconds in, both levels of thermal management.
        "throttle_count": sum(number(page, first, 4) for first in (216, 220, 224, 228)),
    }
    # A drive that has never been powered on is an emulated one, whose zeros stand for counters that it does not keep.
    if found.get("power_cycles") == 0:
        for name in ("power_cycles", "unsafe_shutdowns", "spare_pct"):
            if found.get(name) == 0:
                del found[name]
    if kelvin := number(page, 1, 2):
        found["temperature_c"] = kelvin - 273
    if unit := _WATTS.get(page[242] & 3):
        found["power_w"] = round(number(page, 240, 2) * unit, 4)
    return found


def ocp(page: bytes) -> Reading:
    """Other makers have logs of their own under its number."""
    if page[496:512] != _OCP_GUID:
        return {}
    counters = read_fields(page, _OCP_COUNTERS_FROM_VERSION_3 if number(page, 494, 2) >= 3 else _OCP_COUNTERS)
    return {**counters, "flash_bytes": number(page, 0, 16), "throttle_events": page[96], "throttle_level": page[97]}
