"""What a device is set to and what can be done with it, as plain values that the controller can plan with."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from .errors import LabError
from .io_paths import IoPaths

# In the order in which `auto` tries them: the surer a method is to leave all flash unwritten, the earlier.
PURGES = (
    "vendor",
    "nvme-sanitize-block",
    "nvme-sanitize-crypto",
    "nvme-format-user",
    "nvme-format-crypto",
    "ata-sanitize-block",
    "ata-sanitize-crypto",
    "ata-secure-erase",
    "ata-enhanced-erase",
    "scsi-sanitize-block",
    "scsi-sanitize-crypto",
    "scsi-format",
    "reinitialize-block",
    "reinitialize-crypto",
)
OVERWRITE = "overwrite"
ERASE_METHODS = (*PURGES, "discard", OVERWRITE)
RESIZE_METHODS = ("namespace", "hpa", "scsi", "vendor")
# What T10 protection information adds to a sector.
PROTECTION_BYTES = 8
# The bytes that one entry of a drive's map can stand for, and that it rewrites for any smaller write.
INDIRECTION_UNITS = tuple(2**power for power in range(12, 21))


@dataclass(frozen=True)
class Sectors:
    """A sector format. `protection` is the T10 type, or 0. `code` is an NVMe drive's own name for it."""

    size: int
    protection: int = 0
    metadata: int = 0
    code: int | None = None

    def __str__(self) -> str:
        metadata = f"+{self.metadata}" if self.metadata else ""
        return f"{self.size}{metadata}" + (f" with protection type {self.protection}" if self.protection else "")


@dataclass(frozen=True)
class Shape:
    """All that a format changes. `write_cache` is None where there is none to switch."""

    capacity: int
    sectors: Sectors
    write_cache: bool | None = None


@dataclass(frozen=True)
class EraseMethod:
    """One way in which a drive can be erased.

    `blocked` says why it cannot be used now. One that the drive does not advertise is used only by name.

    With `done_on`, that host has just erased the drive so, which counts for one test.
    """

    name: str
    blocked: str | None = None
    advertised: bool = True
    done_on: str | None = None

    @property
    def is_purge(self) -> bool:
        return self.name in PURGES


@dataclass(frozen=True)
class Survey:
    """What a drive is set to, and what can be done with it.

    - `original` is the shape from before ssdlab's first change.
    - `factory_capacity` is None where neither the drive nor the inventory tells it.
    - `full_capacity` is what `resize` can give it in its present sector format, short of `above_factory`.
    - `resize` is the drive's own way to change its capacity, in steps of `grain`, with results up to `slack` off.
    - `resizable_by` is a way that the drive has, and that its entry does not ask for.
    - `resized_by` is the way in which another system gave it the capacity that it has.
    - `power_states` are those in which an NVMe drive takes I/O.
    - `no_resize`, `no_sectors`, `no_cache` and `no_power` say why a setting cannot be changed.
    - `neighbours` are the drive's other namespaces.
    - `failure` says what shows that the drive has failed.
    - `io_paths` is None for a volume, and in the runs of earlier releases.
    - `indirection_unit` is what the drive says, in its present sector format.
    """

    shape: Shape
    original: Shape
    full_capacity: int
    erase_methods: list[EraseMethod] = field(default_factory=list)
    factory_capacity: int | None = None
    resize: str | None = None
    above_factory: bool = False
    grain: int = 4096
    slack: int = 0
    presets: list[str] = field(default_factory=list)
    sector_formats: list[Sectors] = field(default_factory=list)
    no_resize: str | None = None
    no_sectors: str | None = None
    no_cache: str | None = None
    power_states: list[int] = field(default_factory=list)
    no_power: str | None = None
    neighbours: list[str] = field(default_factory=list)
    resized_by: str | None = None
    resizable_by: str | None = None
    failure: str | None = None
    io_paths: IoPaths | None = None
    indirection_unit: int | None = None

    def check_alive(self) -> None:
        if self.failure:
            raise LabError(f"the drive has failed: {self.failure}. Its results would mean nothing, so it is not tested")

    def once_used(self) -> Survey:
        return replace(self, erase_methods=[method for method in self.erase_methods if not method.done_on])

    @classmethod
    def fixed(cls, shape: Shape, erase_methods: list[EraseMethod]) -> Survey:
        """Return the survey of a device that has no settings."""
        return cls(shape, shape, shape.capacity, erase_methods, sector_formats=[shape.sectors])
