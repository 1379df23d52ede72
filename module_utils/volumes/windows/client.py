"""Reaching a share from Windows. Nothing is cached, because every handle is unbuffered."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes.wintypes import DWORD, LPWSTR
from pathlib import Path

from ...platform.windows import powershell
from ...schema.errors import LabError
from ...schema.volumes import SMB_PORT, Share

PROGRAMS: list[str] = []

_DISK, _TEMPORARY = 1, 4


class _Resource(ctypes.Structure):
    """NETRESOURCEW."""

    _fields_ = (
        *((name, DWORD) for name in ("scope", "kind", "display", "usage")),
        *((name, LPWSTR) for name in ("local", "remote", "comment", "provider")),
    )


def check(share: Share) -> None:
    if share.port != SMB_PORT or ":" in share.address:
        raise LabError(f"lab_share: a Windows client needs port {SMB_PORT}, and a name or an IPv4 address")


@contextmanager
def connected(share: Share, name: str, password: str, scratch: Path) -> Iterator[tuple[Path, Callable[[], str]]]:
    """Connect to the share, and lend its root.

    A connection belongs to a logon session, so the runner has to make it itself.
    """
    network, remote = ctypes.WinDLL("mpr"), rf"\\{share.address}\{name}"
    resource = _Resource(kind=_DISK, remote=remote)
    if error := network.WNetAddConnection2W(ctypes.byref(resource), password, share.user, _TEMPORARY):
        raise LabError(f"connecting to {remote} as {share.user} failed: {ctypes.FormatError(error)} (error {error})")
    server = powershell.arguments(Server=share.address)
    try:
        yield Path(remote), lambda: str(powershell.ask("tell the transport", "transport", server))
    finally:
        network.WNetCancelConnection2W(remote, 0, True)
