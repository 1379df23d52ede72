"""Serving a volume from Linux, by a Samba of its own. The host's Samba, its settings and its users stay as they are."""

from __future__ import annotations

import os
import pwd
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ...schema.errors import LabError
from ...schema.volumes import BARRIER, Share
from ...system import tools
from ...system.kernel_files import read
from ..record import VolumeParts

PROGRAMS = ["smbd"]

# The named user acts as this account, which is given the test files and nothing else.
_ACCOUNT = "nobody"
_TIMEOUT_S = 120.0
_FOLDERS = ("private dir", "lock directory", "state directory", "cache directory", "pid directory", "ncalrpc dir")

_ROOT = Path("/sys/fs/cgroup")


def check(share: Share) -> None:
    if share.rdma:
        raise LabError("lab_share.rdma: Samba cannot serve over RDMA; that takes a Windows server")
    _own_address(share)
    _check_cache_limit()


def start(made: VolumeParts, share: Share, password: str) -> None:
    address, home, account = _own_address(share), _home(made), pwd.getpwnam(_ACCOUNT)
    home.mkdir(mode=0o755)
    (home / "private").mkdir(mode=0o700)
    (home / "users").write_text(f'{_ACCOUNT} = "{share.user}"\n', encoding="utf-8")
    _settings_file(made).write_text(_settings(made, share, address), encoding="utf-8")
    for folder in (*made.folder.parents[:2], made.folder, *map(made.mount_point, range(made.design.disks))):
        folder.chmod(folder.stat().st_mode | 0o055)
    for name in ((BARRIER,), *map(made.design.file_name, range(made.design.files))):
        os.chown(made.folder.joinpath(*name), account.pw_uid, account.pw_gid)
    tools.run(["smbpasswd", "-c", _settings_file(made), "-s", "-a", _ACCOUNT], answer=f"{password}\n" * 2)
    command = [tools.find("smbd") or "smbd", "--foreground", "--no-process-group", "-s", str(_settings_file(made))]
    group = _limit_cache(made.public_name, made.design.server_cache_bytes)
    with (home / "log").open("ab") as log:
        server = subprocess.Popen(
            [*command, "--debug-stdout"],
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            preexec_fn=lambda: group.write_bytes(b"0"),  # noqa: PLW1509 - it takes no locks
        )
    if not _wait(lambda: server.poll() is not None or _listens(address, share.port)) or server.poll() is not None:
        raise LabError(f"Samba did not start: {' '.join((read(home / 'log') or 'it gave no reason').split())[-300:]}")


def stop(made: VolumeParts) -> None:
    for ending in (signal.SIGTERM, signal.SIGKILL):
        for pid in {*_processes(made), *_limited_processes(made.public_name)}:
            with suppress(ProcessLookupError):
                os.kill(pid, ending)
        if _wait(lambda: not _processes(made) and _remove_cache_limit(made.public_name), _TIMEOUT_S / 4):
            break
    shutil.rmtree(_home(made), ignore_errors=True)


def _settings(made: VolumeParts, share: Share, address: str) -> str:
    home = _home(made)
    server = {
        **{key: home / "private" if key == "private dir" else home for key in _FOLDERS},
        "server role": "standalone server",
        "interfaces": f"{address}/{128 if ':' in address else 32}",
        "bind interfaces only": "yes",
        "smb ports": share.port,
        "server min protocol": "SMB3",
        "username map": home / "users",
        "map to guest": "never",
        "restrict anonymous": 2,
        "disable netbios": "yes",
        "disable spoolss": "yes",
        "load printers": "no",
        "smb2 leases": "no",
    }
    # Without oplocks or leases, no client may cache.
    offered = {
        "path": made.folder,
        "valid users": _ACCOUNT,
        "read only": "no",
        "oplocks": "no",
        "csc policy": "disable",
    }
    sections = {"global": server, made.public_name: offered}
    return "".join(
        f"[{name}]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items()) for name, keys in sections.items()
    )


def _home(made: VolumeParts) -> Path:
    """Outside the share, and short enough for a socket's name."""
    return made.folder.with_suffix(".samba")


def _settings_file(made: VolumeParts) -> Path:
    return _home(made) / "smb.conf"


def _processes(made: VolumeParts) -> list[int]:
    """Return the process ids of the volume's Samba.

    The server and its helpers all have the volume's own settings on their command line.
    """
    own = str(_settings_file(made))
    pids = filter(str.isdigit, os.listdir("/proc"))
    lines = {int(pid): (read(f"/proc/{pid}/cmdline") or "").split("\0") for pid in pids}
    is_samba = ("smbd", "samba-", "rpcd_")
    return [pid for pid, words in lines.items() if Path(words[0]).name.startswith(is_samba) and own in " ".join(words)]


def _own_address(share: Share) -> str:
    try:
        family, _, _, _, place = socket.getaddrinfo(share.address, share.port, type=socket.SOCK_STREAM)[0]
        with socket.socket(family) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind(place)
    except OSError as error:
        raise LabError(
            f"lab_share: the share cannot listen on {share.address}, port {share.port}: {error.strerror}; "
            "`address` must be this host's own, and a port that another server has needs another `port`"
        ) from None
    return str(place[0])


def _listens(address: str, port: int) -> bool:
    with suppress(OSError), socket.create_connection((address, port), timeout=5):
        return True
    return False


def _wait(condition: Callable[[], bool], timeout_s: float = _TIMEOUT_S) -> bool:
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


# Keeping a file server from answering out of the page cache, by a control group that limits its memory.
#
# A page is charged to the group of the process that first touches it, and only the server touches the test files.


def _check_cache_limit() -> None:
    if _hierarchy() is None:
        raise LabError(
            "lab_share: Samba would answer from this host's page cache, because its memory cannot be limited; "
            f"that takes root, and the memory controller of control groups in {_ROOT}"
        )


def _limit_cache(name: str, limit_bytes: int) -> Path:
    """Make the group, and return the file to which a process writes 0 to join it."""
    _check_cache_limit()
    parent, limit_file = _hierarchy() or (_ROOT, "")
    try:
        if parent == _ROOT and "memory" not in (read(parent / "cgroup.subtree_control") or "").split():
            (parent / "cgroup.subtree_control").write_text("+memory", encoding="ascii")
        (parent / name).mkdir(exist_ok=True)
        (parent / name / limit_file).write_text(str(limit_bytes), encoding="ascii")
    except OSError as error:
        raise LabError(f"Samba's memory cannot be limited by a control group in {parent}: {error.strerror}") from None
    return parent / name / "cgroup.procs"


def _limited_processes(name: str) -> list[int]:
    """Return the ids of the group's processes."""
    hierarchy = _hierarchy()
    return [int(pid) for pid in (read(hierarchy[0] / name / "cgroup.procs") or "").split()] if hierarchy else []


def _remove_cache_limit(name: str) -> bool:
    """Remove the control group, and tell whether it is gone. It stays for as long as a process is still ending."""
    hierarchy = _hierarchy()
    if hierarchy is None:
        return True
    with suppress(OSError):
        (hierarchy[0] / name).rmdir()
    return not (hierarchy[0] / name).exists()


def _hierarchy() -> tuple[Path, str] | None:
    """Return the folder of the memory controller, in version 2 or 1, and the name of a group's limit."""
    if "memory" in (read(_ROOT / "cgroup.controllers") or "").split():
        found = _ROOT, "memory.max"
    else:
        found = _ROOT / "memory", "memory.limit_in_bytes"
    return found if os.access(found[0] / "cgroup.procs", os.W_OK) else None
