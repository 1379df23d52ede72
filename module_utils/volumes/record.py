"""The record of a volume on its host. Each part is noted before it is made, and only what is noted is taken down."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..schema.codec import decode
from ..schema.devices import Entry
from ..schema.errors import LabError
from ..schema.volumes import Design, public_name
from ..system import state
from ..system.state import Record

_KIND = "volumes"


@dataclass
class VolumeParts:
    """The record of what has been built for a volume, so that it can be taken down.

    `filesystems` holds the id of each that was begun.
    """

    token: str
    name: str
    design: Design
    members: list[Entry]
    striped: bool = False
    filesystems: list[str] = field(default_factory=list)
    shared: bool = False

    @property
    def folder(self) -> Path:
        """Return the folder that holds the barrier's file, and a mount point for each file system."""
        return state.folder(_KIND) / self.token

    @property
    def public_name(self) -> str:
        return public_name(self.token)

    def mount_point(self, index: int) -> Path:
        return self.folder / str(index)

    def write(self) -> None:
        Record.at(_KIND, self.token).write(asdict(self))

    def forget(self) -> None:
        Record.at(_KIND, self.token).remove()


def find(token: str) -> VolumeParts:
    data = Record.at(_KIND, token).read()
    if not data:
        raise LabError("its volume is not on the host; the role ssd.lab.volume builds it")
    return decode(VolumeParts, data)


def every() -> list[VolumeParts]:
    return [decode(VolumeParts, data) for record in Record.every(_KIND) if (data := record.read())]
