"""Serving a volume from Windows. The user is an account that the host already knows."""

from __future__ import annotations

from ...platform.windows import powershell
from ...schema.errors import LabError
from ...schema.volumes import BARRIER, SMB_PORT, Share
from ...system import tools, win32
from ..record import VolumeParts

PROGRAMS: list[str] = []


def check(share: Share) -> None:
    if share.port != SMB_PORT:
        raise LabError(f"lab_share.port: Windows serves SMB only on port {SMB_PORT}")


def start(made: VolumeParts, share: Share, password: str) -> None:
    folders = [made.folder, *map(made.mount_point, range(made.design.disks))]
    written = [
        made.folder.joinpath(*name) for name in ((BARRIER,), *map(made.design.file_name, range(made.design.files)))
    ]
    for paths, rights in ((folders, "RX"), (written, "M")):
        for path in paths:
            tools.run([win32.system_program("icacls.exe"), path, "/grant", f"{share.user}:({rights})"])
    offer = powershell.arguments(Name=made.public_name, Path=str(made.folder), User=share.user)
    powershell.ask("share the volume", "share", offer)


def stop(made: VolumeParts) -> None:
    powershell.ask("remove the share", "share", powershell.arguments(Name=made.public_name))
