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
from ..made import Made
from . import cache_limit

PROGRAMS = ["smbd"]

# The named user acts as this account, which is given the test files and nothing else.
_ACCOUNT = "nobody"
_PATIENCE_S = 120.0
_FOLDERS = ("private dir", "lock directory", "state directory", "cache directory", "pid directory", "ncalrpc dir")


def check(share: Share) -> None:
    if share.rdma:
        raise LabError("lab_share.rdma: Samba cannot serve over RDMA; that takes a Windows server")
    _own_address(share)
    cache_limit.check()


def start(made: Made, share: Share, password: str) -> None:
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
    group = cache_limit.create(made.public_name, made.design.server_cache_bytes)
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


def stop(made: Made) -> None:
    for ending in (signal.SIGTERM, signal.SIGKILL):
        for pid in {*_processes(made), *cache_limit.members(made.public_name)}:
            with suppress(ProcessLookupError):
                os.kill(pid, ending)
        if _wait(lambda: not _processes(made) and cache_limit.remove(made.public_name), _PATIENCE_S / 4):
            break
    shutil.rmtree(_home(made), ignore_errors=True)


def _settings(made: Made, share: Share, address: str) -> str:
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


def _home(made: Made) -> Path:
    """Outside the share, and short enough for a socket's name."""
    return made.folder.with_suffix(".samba")


def _settings_file(made: Made) -> Path:
    return _home(made) / "smb.conf"


def _processes(made: Made) -> list[int]:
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


def _wait(condition: Callable[[], bool], patience_s: float = _PATIENCE_S) -> bool:
    deadline = time.monotonic() + patience_s
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True
