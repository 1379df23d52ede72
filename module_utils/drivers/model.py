"""A driver as a campaign or an inventory describes it, already validated."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..schema.errors import LabError
from ..system import state


@dataclass(frozen=True)
class Source:
    """One of `name`, in the host's repositories, `file`, on the controller, and `url`."""

    name: str | None = None
    file: str | None = None
    url: str | None = None
    checksum: str | None = None
    family: str | None = None

    @property
    def path(self) -> Path:
        """Return where a file or download is kept on the host. Package managers go by its ending."""
        name = re.sub(r"[^\w.+-]", "_", Path(self.file or urlsplit(self.url or "").path).name, flags=re.ASCII)
        return state.folder("downloads") / f"{(self.checksum or '').partition(':')[2][:16]}-{name}"

    def is_staged(self) -> bool:
        algorithm, _, digest = (self.checksum or "").partition(":")
        return self.path.is_file() and hashlib.new(algorithm, self.path.read_bytes()).hexdigest() == digest


@dataclass(frozen=True)
class Driver:
    """`replaces` is a module that would otherwise take the device."""

    module: str
    name: str | None = None
    version: str | None = None
    parameters: dict[str, str] = field(default_factory=dict)
    packages: list[Source] = field(default_factory=list)
    dkms: Source | None = None
    replaces: str | None = None

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Driver:
        packages = [Source(**source) for source in data.get("packages") or []]
        return cls(**{**data, "packages": packages, "dkms": Source(**data["dkms"]) if data.get("dkms") else None})


@dataclass
class Outcome:
    """`fetch` has to reach the host first. With `reboot`, the changes wait for one."""

    changes: list[str] = field(default_factory=list)
    fetch: list[Source] = field(default_factory=list)
    reboot: bool = False

    @classmethod
    def fetching(cls, sources: list[Source], *, dry_run: bool) -> Outcome:
        if not dry_run:
            raise LabError(f"{sources[0].path} is missing or does not have its checksum")
        return cls([f"fetch {source.file or source.url}" for source in sources], sources)
