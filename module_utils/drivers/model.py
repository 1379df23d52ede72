"""What changing a driver needs on every system: its files on the host, and the outcome."""

from __future__ import annotations

import hashlib
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from ..schema.codec import decode
from ..schema.devices import PackageSource, WantedDriver
from ..schema.errors import LabError
from ..system import state


def staged_path(source: PackageSource) -> Path:
    """Return where a file or download is kept on the host. Package managers go by its ending."""
    name = re.sub(r"[^\w.+-]", "_", Path(source.file or urlsplit(source.url or "").path).name, flags=re.ASCII)
    return state.folder("downloads") / f"{(source.checksum or '').partition(':')[2][:16]}-{name}"


def is_staged(source: PackageSource) -> bool:
    algorithm, _, digest = (source.checksum or "").partition(":")
    path = staged_path(source)
    return path.is_file() and hashlib.new(algorithm, path.read_bytes()).hexdigest() == digest


@dataclass(frozen=True)
class Driver:
    """A driver for Linux.

    `replaces` is a module that would otherwise take the device.
    """

    module: str
    name: str | None = None
    version: str | None = None
    parameters: dict[str, str] = field(default_factory=dict)
    packages: list[PackageSource] = field(default_factory=list)
    dkms: PackageSource | None = None
    replaces: str | None = None

    @classmethod
    def from_wanted(cls, wanted: WantedDriver | None) -> Driver | None:
        """Return the part of a driver that is for Linux, if it has one."""
        return decode(cls, asdict(wanted)) if wanted and wanted.module else None


@dataclass
class DriverChange:
    """What a change of drivers did, or would do.

    `fetch` has to reach the host first. With `reboot`, the changes wait for one.
    """

    changes: list[str] = field(default_factory=list)
    fetch: list[PackageSource] = field(default_factory=list)
    reboot: bool = False

    @classmethod
    def fetching(cls, sources: list[PackageSource], *, dry_run: bool) -> DriverChange:
        if not dry_run:
            raise LabError(f"{staged_path(sources[0])} is missing or does not have its checksum")
        return cls([f"fetch {source.file or source.url}" for source in sources], sources)
