"""Reaching a share from Linux."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...schema.errors import LabError
from ...schema.volumes import Share
from ...system import state, tools
from ...system.kernel_files import read

PROGRAMS = ["mount.cifs"]

_CLONE_NEWNS = 0x20000


def check(share: Share) -> None:
    if not state.is_privileged():
        raise LabError("mounting a share needs root; connect as root or set `ansible_become: true`")


@contextmanager
def connected(share: Share, name: str, password: str, scratch: Path) -> Iterator[tuple[Path, Callable[[], str]]]:
    """Yield the share's root, and a way to ask for its transport. Call this before any thread is started.

    The mount is in a namespace of this process's own, so it goes with the process, however that ends.
    """
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNS) != 0:
        raise LabError(f"the share needs a mount namespace: {os.strerror(ctypes.get_errno())}")
    tools.run(["mount", "--make-rslave", "/"])
    root = scratch / "share"
    root.mkdir()
    domain, _, user = share.user.rpartition("\\")
    options = [f"username={user}", f"port={share.port}", "vers=3", "cache=none", "nolease", "nosharesock"]
    if domain:
        options.append(f"domain={domain}")
    if share.rdma:
        options.append("rdma")
    command = ["mount.cifs", f"//{share.address}/{name}", root, "-o", ",".join(options)]
    tools.run(command, variables={"PASSWD": password}, title=f"mounting //{share.address}/{name} as {share.user}")
    mounts = (line.split() for line in (read("/proc/self/mounts") or "").splitlines())
    in_force = [fields[3].split(",") for fields in mounts if fields[0].endswith(f"/{name}")][-1]
    if "cache=none" not in in_force:
        raise LabError("the kernel mounted the share with its cache on")
    yield root, lambda: "RDMA" if "rdma" in in_force else "TCP"
