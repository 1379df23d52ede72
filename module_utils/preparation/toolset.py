"""The programs that a host's devices need."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import suppress

from ..disks import block
from ..fio import program
from ..schema.devices import Entry
from ..schema.errors import LabError
from ..system import packages, state, tools

_BY_PROTOCOL = {"nvme": "nvme", "ata": "hdparm", "scsi": "sg_format"}
_PACKAGES = {
    "fio": "fio",
    "nvme": "nvme-cli",
    "hdparm": "hdparm",
    "sg_format": "sg3-utils",
    "mdadm": "mdadm",
    "mkfs.ext4": "e2fsprogs",
    "mkfs.xfs": "xfsprogs",
    "smbd": "samba",
    "mount.cifs": "cifs-utils",
}
_SEPARATE_ENGINES = ("libaio", "xnvme", "libpmem", "dev-dax")
_RPM_NAMES = {"sg3-utils": "sg3_utils"}


def missing(protocols: set[str | None], *, fio: bool = False, more: Sequence[str] = ()) -> list[str]:
    """Return the packages, by their names in Debian, whose programs are not there. Windows needs none."""
    if sys.platform == "win32":
        return []
    programs = ["fio"] if fio else []
    programs += [name for protocol, name in _BY_PROTOCOL.items() if protocol in protocols]
    return [_PACKAGES[name] for name in (*programs, *more) if not tools.find(name)]


def missing_engines(engines: list[str]) -> list[str]:
    """Return the packages of the engines that the system's fio lacks. Only the Red Hat family has such packages."""
    lacking = []
    with suppress(LabError):  # The inspection says what else is wrong.
        if packages.manager().family != "redhat":
            return []
        for engine in engines:
            try:
                program.choose_engine(program.find("fio"), engine)
            except program.EngineMissingError as error:
                lacking.append(error.engine)
    return [f"fio-engine-{engine}" for engine in dict.fromkeys(lacking) if engine in _SEPARATE_ENGINES]


def protocols_of(entries: list[Entry] | None) -> set[str | None]:
    """Return the protocols of the entries' drives, or of all the host's.

    Whatever is wrong with an entry is for the guard to say.
    """
    if entries is None:
        return {disk.device.protocol for disk in block.native.disks()}
    found = set()
    for entry in (entry for entry in entries if not entry.file):
        with suppress(LabError):
            found.add(block.resolve(entry).device.protocol)
    return found


def require(protocol: str | None, more: Sequence[str] = ()) -> None:
    if lacking := missing({protocol}, more=more):
        raise LabError(f"{lacking[0]} is not installed; the review installs it, and so does -e lab_install_tools=true")


def installable(names: list[str]) -> list[str]:
    """Return the packages by their names on this host, for the controller to have Ansible install them.

    Without root there are none, and whatever needs a tool says that it is missing.
    """
    if not names or not state.is_privileged():
        return []
    try:
        family = packages.manager().family
    except LabError as error:
        raise LabError(f"install {', '.join(map(_RPM_NAMES.get, names, names))} on the host: {error}") from None
    return [_RPM_NAMES.get(name, name) if family == "redhat" else name for name in names]
