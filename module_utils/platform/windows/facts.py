"""What a report says about a Windows host. The registry's values do not depend on the host's language."""

from __future__ import annotations

import ctypes
import os
import struct
import sys
import winreg

from ...system import win32

_VERSION = r"SOFTWARE\Microsoft\Windows NT\CurrentVersion"
_SYSTEM = r"HARDWARE\DESCRIPTION\System"
_WORKSTATION, _FIRST_BUILD_OF_11 = 1, 22000


def gather() -> dict[str, str | int | None]:
    version, revision = sys.getwindowsversion(), _value(_VERSION, "UBR")
    name = _value(_VERSION, "ProductName")
    if name and version.product_type == _WORKSTATION and version.build >= _FIRST_BUILD_OF_11:
        name = name.replace("Windows 10", "Windows 11")  # The registry keeps the old name.
    board = (_value(rf"{_SYSTEM}\BIOS", part) for part in ("BaseBoardManufacturer", "BaseBoardProduct"))
    memory = ctypes.create_string_buffer(struct.pack("<I", 64), 64)
    win32.memory_status(memory)
    return {
        "distribution": name,
        "kernel": f"{version.major}.{version.minor}.{version.build}" + (f".{revision}" if revision else ""),
        "architecture": os.environ["PROCESSOR_ARCHITECTURE"].lower().replace("amd64", "x86_64"),
        "cpu": _value(rf"{_SYSTEM}\CentralProcessor\0", "ProcessorNameString"),
        "memory_bytes": struct.unpack_from("<Q", memory, 8)[0],
        "board": " ".join(filter(None, board)) or None,
    }


def _value(key: str, name: str) -> str | None:
    try:
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, key) as opened:
            return str(winreg.QueryValueEx(opened, name)[0]).strip() or None
    except OSError:
        return None
