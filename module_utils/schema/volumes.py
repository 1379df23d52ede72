"""A volume as the controller orders it, and as a runner is told to reach it."""

from __future__ import annotations

from dataclasses import dataclass, field

STRIPE, JBOD = "stripe", "jbod"
SMB_PORT = 445
# The file in a volume's folder through which its generators keep in step. It has a slot for each.
BARRIER = "meeting"
SLOT_BYTES = 4096
_LEAST_SERVER_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Design:
    """How a volume is made of its drives.

    `layout` is `stripe` or `jbod`. Of each of the `members`, the first `member_bytes` are used.

    Its *targets* are what fio opens: the test files, else the stripe, else the members.
    A single drive's file system has `room_for_files` beside its test file, for so many `other_files`. It is made with
    the further flags and values in `mkfs`, and mounted with the further options in `mount`.
    """

    layout: str
    members: int
    member_bytes: int
    chunk: int | None = None
    filesystem: str | None = None
    files: int = 0
    file_size: int = 0
    room_for_files: int = 0
    other_files: int = 0
    mkfs: list[tuple[str, str]] = field(default_factory=list)
    mount: list[str] = field(default_factory=list)

    @property
    def disks(self) -> int:
        """Return how many disks the system sees. Each has a file system, if the volume has any."""
        return 1 if self.layout == STRIPE else self.members

    @property
    def disk_bytes(self) -> int:
        return self.member_bytes * self.members // self.disks

    @property
    def targets(self) -> int:
        return self.files or self.disks

    @property
    def target_bytes(self) -> int:
        return self.file_size or self.disk_bytes

    @property
    def server_cache_bytes(self) -> int:
        """Return the memory that Samba gets for itself and its page cache: 1% of the files, or what it needs to run."""
        return max(self.files * self.file_size // 100, _LEAST_SERVER_BYTES)

    def file_name(self, index: int) -> tuple[str, str]:
        """Return the path of a test file within the volume's folder."""
        return str(index % self.disks), f"test-{index + 1}.bin"


@dataclass(frozen=True)
class Share:
    """The password is not here, so that this can be stored."""

    address: str
    user: str
    port: int = SMB_PORT
    rdma: bool = False


@dataclass(frozen=True)
class Use:
    """How one runner reaches its part of a volume.

    `token` names the volume on its host. This runner is `generators[seat]`.

    A client reaches it through `share`. Without `generators`, one runner has all targets.
    """

    token: str
    design: Design
    generators: list[str]
    seat: int = 0
    share: Share | None = None

    @property
    def targets(self) -> range:
        return range(self.seat, self.design.targets, len(self.generators) or 1)


def public_name(token: str) -> str:
    """Return the name of a volume's array, pool and share."""
    return f"ssdlab_{token}"


@dataclass(frozen=True)
class Order:
    """A volume to build for so many `generators`. `token` is its name on the host, and `name` that in the results."""

    token: str
    name: str
    design: Design
    generators: int
    share: Share | None = None
