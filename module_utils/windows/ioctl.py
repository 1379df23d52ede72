"""The control codes and structures of winioctl.h that ssdlab sends to disks."""

from __future__ import annotations

import struct
from typing import Any

STORAGE_QUERY_PROPERTY = 0x2D1400
STORAGE_MANAGE_DATA_SET_ATTRIBUTES = 0x2D9404
STORAGE_REINITIALIZE_MEDIA = 0x2D9640
DISK_UPDATE_PROPERTIES = 0x70140

SANITIZE_BLOCK, SANITIZE_CRYPTO = 1, 2
# Server 2022, the first to take a STORAGE_REINITIALIZE_MEDIA.
SANITIZING_BUILD = 20348

_TRIM_ACTION = 1
_ENTIRE_RANGE, _NOT_FILE_SYSTEM_ALLOCATED = 1, 0x80000000
_TRIM_PROPERTY, _ADAPTER_PROTOCOL_PROPERTY = 8, 49
_NVME, _IDENTIFY, _OF_CONTROLLER = 3, 1, 1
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


def ask_for_identity() -> bytes:
    """STORAGE_PROPERTY_QUERY, STORAGE_PROTOCOL_SPECIFIC_DATA, and room for the reply, which is as long."""
    query = struct.pack("<I4x", _ADAPTER_PROTOCOL_PROPERTY)
    wanted = struct.pack("<6I16x", _NVME, _IDENTIFY, _OF_CONTROLLER, 0, _PROTOCOL_DATA_SIZE, _IDENTIFY_SIZE)
    return query + wanted + bytes(_IDENTIFY_SIZE)


def identity(reply: bytes) -> dict[str, Any] | None:
    """Identify Controller from a STORAGE_PROTOCOL_DATA_DESCRIPTOR, under nvme-cli's names."""
    start = 8 + int.from_bytes(reply[24:28], "little")
    page = reply[start : start + _IDENTIFY_SIZE]
    serial = page[4:24].decode("ascii", "replace").strip(" \0")
    if len(page) < _IDENTIFY_SIZE or not serial:
        return None
    places = {
        "cmic": (76, 1),
        "cntlid": (78, 2),
        "oacs": (256, 2),
        "tnvmcap": (280, 16),
        "unvmcap": (296, 16),
        "sanicap": (328, 4),
        "nn": (516, 4),
        "fna": (524, 1),
        "vwc": (525, 1),
    }
    numbers = {name: int.from_bytes(page[first : first + size], "little") for name, (first, size) in places.items()}
    return {"sn": serial, **numbers}
