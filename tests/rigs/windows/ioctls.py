"""The sitecustomize of the host's Python: it answers DeviceIoControl for the disks, and tells the Windows build.

It owes nothing to ssdlab's own definitions, and notes each request that changes a disk.
"""

import ctypes
import json
import msvcrt
import os
import struct
import sys
import types

INVALID_FUNCTION, SEM_TIMEOUT = 1, 121
PAGE_BYTES = 4096
QUERY, TRIM, REINITIALIZE, UPDATE = 0x2D1400, 0x2D9404, 0x2D9640, 0x70140
IDENTIFY = {
    "oacs": (256, 2),
    "tnvmcap": (280, 16),
    "unvmcap": (296, 16),
    "sanicap": (328, 4),
    "nn": (516, 4),
    "fna": (524, 1),
}


def machine():
    with open(r"C:\rig\machine.json") as stream:
        return json.load(stream)


def image(disk):
    return rf"C:\rig\disks\{disk['Number']}.img"


def identify(fields):
    page = bytearray(4096)
    page[4:24] = fields["sn"].ljust(20).encode()
    for name, (start, size) in IDENTIFY.items():
        page[start : start + size] = fields[name].to_bytes(size, "little")
    return struct.pack("<2I6I16x", 48, 48, 3, 1, 1, 0, 40, 4096) + page


def answer(disk, code, request):
    """The reply, or None for a request that the driver does not know."""
    if code == QUERY and request[:4] == b"\x08\0\0\0":
        return struct.pack("<2I?3x", 12, 12, disk["trim"])
    if code == QUERY and request[:4] == b"\x31\0\0\0" and disk["identify"]:
        return identify(disk["identify"])
    if code == QUERY and request[:4] == b"\x32\0\0\0" and disk["identify"] and request[12:20] == b"\2\0\0\0" * 2:
        return struct.pack("<2I6I16xBH2xB506x", 48, 48, 3, 2, 2, 0, 40, 512, 0, 273 + 41, 3)
    if code == QUERY and request[:4] == b"\x3c\0\0\0" and disk["zoned"]:
        return struct.pack("<3I36x", 48, 48, disk["zoned"])
    if code in (TRIM, REINITIALIZE):
        with open(r"C:\rig\calls.jsonl", "a") as stream:
            print(json.dumps(["ioctl", disk["Number"], hex(code), request.hex()]), file=stream)
        if disk["erases"]:
            with open(image(disk), "r+b") as stream:
                stream.write(bytes(disk["Size"]))
        return None if disk["erases"] is None else b""
    return b"" if code == UPDATE else None


def control(*arguments):
    handle, code, request, size, reply, room, length, _ = arguments
    opened = os.fstat(msvcrt.open_osfhandle(handle, 0)).st_ino
    (disk,) = (disk for disk in machine()["disks"] if os.stat(image(disk)).st_ino == opened)
    if disk["needs_pages"] and any(
        ctypes.cast(one, ctypes.c_void_p).value % PAGE_BYTES for one in (request, reply) if one
    ):
        ctypes.set_last_error(INVALID_FUNCTION)
        return False
    data = answer(disk, code, ctypes.string_at(request, size) if size else b"")
    if code == REINITIALIZE and disk["times_out"]:
        # A disk that is at work cannot be read.
        os.truncate(image(disk), 0)
        ctypes.set_last_error(SEM_TIMEOUT)
        return False
    if data is None or len(data) > room:
        ctypes.set_last_error(INVALID_FUNCTION)
        return False
    if data:
        ctypes.memmove(reply, data, len(data))
    length._obj.value = len(data)
    return True


def version(real=sys.getwindowsversion()):  # noqa: B008
    fields = {name: getattr(real, name) for name in dir(real) if not name.startswith("_")}
    return types.SimpleNamespace(**{**fields, "build": machine()["build"]})


ctypes.WinDLL.DeviceIoControl = staticmethod(control)
if "ssdlab-" in sys.orig_argv[2]:
    sys.getwindowsversion = version
