"""A device as the inventory names it, with its driver and its vendor's profile, and as it is found on the host."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Union

from .errors import LabError

VendorCommands = list[list[str]]

# The marks of one device, by the names that messages use for them.
Fingerprint = dict[str, str]
# What a test runs under, or what a host is, by the names that reports use.
Facts = dict[str, Union[str, int, float, None]]


# The zoned models that leave the order of writes to the host. A drive-managed one behaves as any other drive.
HOST_MANAGED, HOST_AWARE = "host-managed", "host-aware"


@dataclass(frozen=True)
class PackageSource:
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
    source: PackageSource | None = None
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
    packages: list[PackageSource] = field(default_factory=list)
    dkms: PackageSource | None = None
    replaces: str | None = None
    windows: ForWindows | None = None


# A vendor profile that has been validated. docs/vendors.md describes its keys.


@dataclass(frozen=True)
class Lookup:
    """How to find a name in what a tool prints.

    `pattern` is searched for in what `command` prints, or else in `text`.
    """

    command: list[str]
    text: str
    pattern: str


@dataclass(frozen=True)
class Readings:
    """How to get a drive's readings from its maker's tool.

    Each of the `patterns` has one group, around a number in what `command` prints.
    """

    command: list[str]
    patterns: dict[str, str]
    throttles_at: float | None = None


@dataclass(frozen=True)
class Profile:
    name: str
    target: Lookup
    description: str = ""
    detect: str | None = None
    answer: str = ""
    detach: VendorCommands = field(default_factory=list)
    attach: VendorCommands = field(default_factory=list)
    erase: VendorCommands = field(default_factory=list)
    resize: VendorCommands = field(default_factory=list)
    overformat: VendorCommands = field(default_factory=list)
    presets: dict[str, VendorCommands] = field(default_factory=dict)
    sectors: VendorCommands = field(default_factory=list)
    sector_sizes: list[int] = field(default_factory=list)
    firmware: VendorCommands = field(default_factory=list)
    model: Lookup | None = None
    revision: Lookup | None = None
    telemetry: Readings | None = None
    windows: Profile | None = None


def zoned_refusal(model: str | None) -> str | None:
    """Say why a drive of that zoned model is not tested, in words that follow its path, or return None."""
    if model not in (HOST_MANAGED, HOST_AWARE):
        return None
    return f"is a zoned drive ({model}), which ssdlab cannot test: its erases and loads take no account of zones"


class AbsentError(LabError):
    """No disk answers to the entry."""


@dataclass(frozen=True)
class Entry:
    """One item of `lab_devices`, already validated, with sizes in bytes and its vendor profile in full."""

    name: str
    serial: str | None = None
    namespace: int | None = None
    wwn: str | None = None
    path: str | None = None
    file: str | None = None
    size: int | None = None
    raw_capacity: int | None = None
    factory_capacity: int | None = None
    erase: str | None = None
    resize: str = "auto"
    vendor: Profile | None = None
    driver: WantedDriver | None = None
    destroy_data: bool = False
    read_only: bool = False
    cpus: str | None = None
    indirection_unit: int | None = None

    @property
    def key(self) -> str:
        """Return the way in which it names its device, as text."""
        return json.dumps([self.serial and self.serial.lower(), self.namespace, self.wwn, self.path, self.file])

    def is_same(self, other: Entry) -> bool:
        """Tell whether both name one device in the same way."""
        keys = ("serial", "namespace", "wwn", "path", "file")
        return all(str(getattr(self, key)).lower() == str(getattr(other, key)).lower() for key in keys)


@dataclass(frozen=True)
class Device:
    """What an entry resolves to at this moment.

    `kind` is `block` or `file`, and `protocol` is `nvme`, `ata`, `scsi` or None. `cpus` are those of the device's
    NUMA node, on a host that has several.
    """

    kind: str
    path: str
    capacity: int
    sector_size: int
    protocol: str | None = None
    model: str | None = None
    serial: str | None = None
    namespace: int | None = None
    wwn: str | None = None
    firmware: str | None = None
    driver: str | None = None
    driver_version: str | None = None
    numa_node: int | None = None
    cpus: str | None = None


@dataclass(frozen=True)
class Link:
    """A PCIe link, such as `8.0 GT/s x4`, as it was negotiated and at the best that the device can do."""

    current: str
    best: str


@dataclass(frozen=True)
class Caller:
    """The playbook on whose behalf the host acts.

    `given` is all that its inventory lists for the host. `process` tells it from any other playbook, and
    `ended` names playbooks that the controller knows to be over. `planned` has the devices of its run, by their
    entries' keys. `log` names the host's record of commands, which the controller has up to `last_logged`.
    `lease` is the path of the file that keeps other controllers off the host's part of the run.
    """

    given: list[Entry] = field(default_factory=list)
    process: str | None = None
    ended: list[str] = field(default_factory=list)
    planned: dict[str, Fingerprint] = field(default_factory=dict)
    log: str | None = None
    lease: str | None = None
    last_logged: str | None = None
