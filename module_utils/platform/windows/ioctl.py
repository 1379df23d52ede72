"""The control codes and structures of winioctl.h that ssdlab sends to disks."""

from __future__ import annotations

import struct

from ...schema.devices import HOST_AWARE, HOST_MANAGED
from ...schema.nvme import Identity

STORAGE_QUERY_PROPERTY = 0x2D1400
STORAGE_MANAGE_DATA_SET_ATTRIBUTES = 0x2D9404
STORAGE_REINITIALIZE_MEDIA = 0x2D9640
DISK_UPDATE_PROPERTIES = 0x70140

SANITIZE_BLOCK, SANITIZE_CRYPTO = 1, 2
# Server 2022, the first to take a STORAGE_REINITIALIZE_MEDIA.
SANITIZING_BUILD = 20348

_TRIM_ACTION = 1
_ENTIRE_RANGE, _NOT_FILE_SYSTEM_ALLOCATED = 1, 0x80000000
_TRIM_PROPERTY, _ADAPTER_PROTOCOL_PROPERTY, _DEVICE_PROTOCOL_PROPERTY, _TEMPERATURE_PROPERTY = 8, 49, 50, 52
_ZONED_PROPERTY = 60
_ZONED_MODELS = {1: HOST_MANAGED, 2: HOST_AWARE}
_NVME, _IDENTIFY, _LOG_PAGE, _OF_CONTROLLER = 3, 1, 2, 1
_NO_TEMPERATURE = -0x8000
_PROTOCOL_DATA_SIZE, _IDENTIFY_SIZE = 40, 4096


def sanitize(method: int, timeout_s: float) -> bytes:
    """STORAGE_REINITIALIZE_MEDIA: Version, Size, TimeoutInSeconds, SanitizeOption."""
    return struct.pack("<4I", 16, 16, min(round(timeout_s), 2**32 - 1), method)


def trim_everything() -> bytes:
    """DEVICE_MANAGE_DATA_SET_ATTRIBUTES: Size, Action, Flags, and neither parameters nor ranges."""
    return struct.pack("<3I16x", 28, _TRIM_ACTION, _ENTIRE_RANGE | _NOT_FILE_SYSTEM_ALLOCATED)


def ask_for_trim() -> bytes:
    """STORAGE_PROPERTY_QUERY. The reply is as long."""
    return struct.pack("<I8x", _TRIM_PROPERTY)


def can_trim(reply: bytes) -> bool:
    """DEVICE_TRIM_DESCRIPTOR: Version, Size, TrimEnabled."""
    return any(reply[8:9])


def ask_for_zones() -> bytes:
    """STORAGE_PROPERTY_QUERY, and room for the reply."""
    return struct.pack("<I4092x", _ZONED_PROPERTY)


def zoned_model(reply: bytes) -> str | None:
    """STORAGE_ZONED_DEVICE_DESCRIPTOR: Version, Size, DeviceType."""
    return _ZONED_MODELS.get(int.from_bytes(reply[8:12], "little"))


def ask_for_identity() -> bytes:
    """STORAGE_PROPERTY_QUERY, STORAGE_PROTOCOL_SPECIFIC_DATA, and room for the reply, which is as long."""
    return _ask_the_drive(_ADAPTER_PROTOCOL_PROPERTY, _IDENTIFY, _OF_CONTROLLER, _IDENTIFY_SIZE)


def ask_for_log(number: int, size: int) -> bytes:
    return _ask_the_drive(_DEVICE_PROTOCOL_PROPERTY, _LOG_PAGE, number, size)


def _ask_the_drive(which: int, kind: int, value: int, size: int) -> bytes:
    return struct.pack("<I4x6I16x", which, _NVME, kind, value, 0, _PROTOCOL_DATA_SIZE, size) + bytes(size)


def protocol_data(reply: bytes) -> bytes:
    """Return the data of a STORAGE_PROTOCOL_DATA_DESCRIPTOR."""
    return reply[8 + int.from_bytes(reply[24:28], "little") :]


def ask_for_temperature() -> bytes:
    """STORAGE_PROPERTY_QUERY, and room for the reply."""
    return struct.pack("<I252x", _TEMPERATURE_PROPERTY)


def temperature(reply: bytes) -> int | None:
    """Return the first sensor of a STORAGE_TEMPERATURE_DATA_DESCRIPTOR, which is the drive as a whole."""
    count, degrees = struct.unpack_from("<12xH12xh", reply) if len(reply) >= 28 else (0, 0)
    return degrees if count and degrees != _NO_TEMPERATURE else None


def identity(reply: bytes) -> Identity | None:
    """Return None if the driver answered with anything but a whole Identify Controller page."""
    page = protocol_data(reply)
    found = Identity.parse(page) if len(page) >= _IDENTIFY_SIZE else None
    return found if found and found.serial else None
