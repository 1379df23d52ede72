"""NVMe's SMART log, and the extended one of the Open Compute Project."""

from __future__ import annotations

from collections.abc import Callable

Reading = dict[str, float]

PAGE_BYTES = 512
SMART, OCP = 0x02, 0xC0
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
    if len(page) < PAGE_BYTES:
        return {}
    found: Reading = {
        "critical_warning": page[0],
        "wear_pct": page[5],
        "host_bytes": _number(page, 48, 16) * _DATA_UNIT,
        "host_writes": _number(page, 80, 16),
        "media_errors": _number(page, 160, 16),
        # Entries into, and seconds in, both levels of thermal management.
        "throttle_count": sum(_number(page, first, 4) for first in (216, 220, 224, 228)),
    }
    if kelvin := _number(page, 1, 2):
        found["temperature_c"] = kelvin - 273
    if unit := _WATTS.get(page[242] & 3):
        found["power_w"] = round(_number(page, 240, 2) * unit, 4)
    return found


def ocp(page: bytes) -> Reading:
    """Other makers have logs of their own under its number."""
    if page[496:512] != _OCP_GUID:
        return {}
    return {"flash_bytes": _number(page, 0, 16), "throttle_events": page[96], "throttle_level": page[97]}


def _number(page: bytes, first: int, size: int) -> int:
    return int.from_bytes(page[first : first + size], "little")
