"""What each system does in its own way to build a volume, to serve it and to reach it."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from ..platform.disks import Disk
from ..schema.devices import Caller, Device
from ..schema.volumes import Design, Share
from ..system import windows_code
from .record import VolumeParts


class Storage(Protocol):
    def programs(self, design: Design) -> list[str]:
        """Return the programs that such a volume needs."""

    def make_stripe(self, made: VolumeParts, members: list[Device]) -> None:
        """Join the members into one disk."""

    def find_stripe(self, made: VolumeParts) -> Disk:
        """Return the volume's own stripe, or raise LabError."""

    def claim_stripe(self, made: VolumeParts) -> tuple[Device, int]:
        """Return the stripe with a descriptor that holds it exclusively."""

    def make_filesystem(self, made: VolumeParts, index: int, disk: str) -> None:
        """Make one of the volume's file systems on a disk, and mount it."""

    def take_down(self, made: VolumeParts, caller: Caller) -> None:
        """Remove as much of the volume as was made."""


class Server(Protocol):
    PROGRAMS: list[str]

    def check(self, share: Share) -> None:
        """Raise LabError if this host cannot serve the share."""

    def start(self, made: VolumeParts, share: Share, password: str) -> None:
        """Offer the volume's folder to its clients."""

    def stop(self, made: VolumeParts) -> None:
        """Withdraw the share."""


class Client(Protocol):
    PROGRAMS: list[str]

    def check(self, share: Share) -> None:
        """Raise LabError if this host cannot use the share."""

    def connected(
        self, share: Share, name: str, password: str, scratch: Path
    ) -> AbstractContextManager[tuple[Path, Callable[[], str]]]:
        """Lend the share's root, and a function that names the transport in use."""


if sys.platform == "win32":
    storage: Storage = windows_code.load("volumes.windows.storage")
    server: Server = windows_code.load("volumes.windows.server")
    client: Client = windows_code.load("volumes.windows.client")
else:
    from .linux import client as linux_client
    from .linux import server as linux_server
    from .linux import storage as linux_storage

    storage: Storage = linux_storage
    server: Server = linux_server
    client: Client = linux_client
