"""The temperature of a SAS or SATA drive, through Linux's SG_IO."""

from __future__ import annotations

import ctypes
import errno
import fcntl
import struct
from collections.abc import Callable
from contextlib import suppress

from ...system import pages

_SG_IO = 0x2285
_FROM_DEVICE = -3
_TIMEOUT_MS = 30_000
# struct sg_io_hdr, up to its fields status, host_status, driver_status and resid.
_HEADER = struct.Struct("@iiBBHIPPPIIiPBBBBHHiII4x")

_TEMPERATURE_PAGE = 0x0D
_UNKNOWN = 0xFF
_SMART_READ_DATA, _SMART_READ_LOG, _SCT_STATUS = 0xD0, 0xD5, 0xE0
_SCT_UNKNOWN = -128
# Most makers use the attribute 194. Samsung has only 190, which some others fill with 100 less the temperature
# in its normalized value; the raw value is degrees in both.
_ATTRIBUTES = (194, 190)


class Thermometer:
    """Finds the way in which a drive tells its temperature, and then keeps to it, since refusals are logged."""

    def __init__(self, descriptor: int, *, is_ata: bool) -> None:
        self._descriptor = descriptor
        self._ways: list[Callable[[], int | None]] = (
            [self._sct_status, self._smart_attribute, self._log_page] if is_ata else [self._log_page]
        )
        self._has_chosen = False

    def read(self) -> int | None:
        for way in self._ways:
            with suppress(OSError):
                if (degrees := way()) is not None:
                    self._ways, self._has_chosen = [way], True
                    return degrees
        self._ways = self._ways if self._has_chosen else []
        return None

    def _log_page(self) -> int | None:
        page = self._ask(struct.pack(">3B4xHx", 0x4D, 0, 0x40 | _TEMPERATURE_PAGE, 16), 16)
        is_temperature = len(page) >= 10 and page[0] & 0x3F == _TEMPERATURE_PAGE and page[4:6] == b"\0\0"
        return page[9] if is_temperature and page[9] not in (0, _UNKNOWN) else None

    def _sct_status(self) -> int | None:
        log = self._smart(_SMART_READ_LOG, _SCT_STATUS)
        version, degrees = struct.unpack_from("<H198xb", log)
        return degrees if version in (2, 3) and degrees not in (0, _SCT_UNKNOWN) else None

    def _smart_attribute(self) -> int | None:
        data = self._smart(_SMART_READ_DATA, 0)
        raw = {data[start]: data[start + 5] for start in range(2, 362, 12)}
        return next((raw[number] for number in _ATTRIBUTES if 0 < raw.get(number, 0) < 128), None)

    def _smart(self, feature: int, log: int) -> bytes:
        """Send ATA PASS-THROUGH (16) for a SMART command that returns one sector."""
        command = bytes([0x85, 4 << 1, 0x0E, 0, feature, 0, 1, 0, log, 0, 0x4F, 0, 0xC2, 0, 0xB0, 0])
        return self._ask(command, 512).ljust(512, b"\0")

    def _ask(self, command: bytes, length: int) -> bytes:
        # The kernel copies the command and the sense data. Only the data buffer reaches the drive.
        block, sense = ctypes.create_string_buffer(command), ctypes.create_string_buffer(32)
        sizes = (ord("S"), _FROM_DEVICE, len(command), len(sense), 0, length)
        with pages.allocated(length) as (buffer, address):
            addresses = (address, ctypes.addressof(block), ctypes.addressof(sense))
            header = bytearray(_HEADER.pack(*sizes, *addresses, _TIMEOUT_MS, *[0] * 12))
            fcntl.ioctl(self._descriptor, _SG_IO, header)
            data = buffer[:length]
        status, _, _, _, host_status, driver_status, missing = _HEADER.unpack(header)[13:20]
        if status or host_status or driver_status:
            raise OSError(errno.EIO, "the drive rejected the command")
        return data[: length - missing]
