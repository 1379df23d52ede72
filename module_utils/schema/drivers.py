"""A driver as a campaign or an inventory asks for it, once that has been validated."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Source:
    """Where a driver's package or archive comes from.

    It has one of `name`, in the host's repositories, `file`, on the controller, and `url`.
    """

    name: str | None = None
    file: str | None = None
    url: str | None = None
    checksum: str | None = None
    family: str | None = None


@dataclass(frozen=True)
class ForWindows:
    """A driver for Windows.

    `source` is an MSI or EXE installer, or a zip file in which `inf` is.
    """

    service: str
    version: str | None = None
    source: Source | None = None
    inf: str | None = None
    arguments: list[str] = field(default_factory=list)
    uninstall_arguments: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class WantedDriver:
    """A driver for either system, or for both.

    `windows` is for Windows hosts, and the other fields but `name` are for Linux.
    """

    name: str | None = None
    module: str | None = None
    version: str | None = None
    parameters: dict[str, str] = field(default_factory=dict)
    packages: list[Source] = field(default_factory=list)
    dkms: Source | None = None
    replaces: str | None = None
    windows: ForWindows | None = None
