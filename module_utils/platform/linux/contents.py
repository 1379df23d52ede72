"""What a Linux disk or file holds, by the signatures that blkid knows."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...system import command_log, tools

_AMBIVALENT = 8
_KINDS = {
    "crypto_LUKS": "a LUKS volume",
    "BitLocker": "a BitLocker volume",
    "LVM2_member": "an LVM physical volume",
    "linux_raid_member": "a member of an md array",
    "ceph_bluestore": "a Ceph OSD",
    "zfs_member": "a member of a ZFS pool",
    "swap": "swap space",
}
# An Atari partition table has no magic number, so blkid sees one now and then in fio's random data.
_TABLES = {"gpt": "a GPT partition table", "PMBR": "a GPT partition table", "dos": "an MBR partition table"}


def probe(path: str) -> dict[str, str]:
    """Return blkid's tags, such as TYPE and LABEL. There are none for a blank or unreadable device."""
    if not tools.find("blkid"):
        return {}
    try:
        with command_log.about(None):
            printed = tools.run(["blkid", "--probe", "--output", "udev", path])
    except tools.ToolError as error:
        return {"USAGE": "ambivalent"} if error.status == _AMBIVALENT else {}
    tags = {name: _decoded(value) for name, value in re.findall(r"^ID_(?:FS_)?(\w+)=(.*)", printed, re.MULTILINE)}
    if "AMBIVALENT" in tags:
        return {"USAGE": "ambivalent"}
    return {**tags, "LABEL": tags.get("LABEL_ENC", "")}


def describe(path: str, partitions: Iterable[str] = ()) -> list[str]:
    """Return a phrase for each thing that is found, such as `a LUKS volume labelled "home"`."""
    tags = probe(path)
    found = [_TABLES.get(tags.get("PART_TABLE_TYPE", "")), _signature(tags)]
    found += [f"{part} with {_signature(probe(part)) or 'nothing known'}" for part in partitions]
    return [phrase for phrase in found if phrase]


def _signature(tags: dict[str, str]) -> str | None:
    if tags.get("USAGE") == "ambivalent":
        return "the signatures of several file systems"
    if "TYPE" not in tags:
        return None
    other = "a file system" if tags.get("USAGE") == "filesystem" else "a signature"
    label = f' labelled "{tags["LABEL"]}"' if tags["LABEL"] else ""
    return _KINDS.get(tags["TYPE"], f"{other} of type {tags['TYPE']}") + label


def _decoded(value: str) -> str:
    """Undo blkid's escapes of printable characters. Control characters stay escaped, to keep them off a terminal."""
    return re.sub(r"\\x([2-6][0-9a-f]|7[0-9a-e])", lambda code: chr(int(code[1], 16)), value)
