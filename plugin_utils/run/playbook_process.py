"""Telling one ansible-playbook from every other, and whether one that reserved a drive is still alive."""

from __future__ import annotations

import os
import socket
import threading
import time
from pathlib import Path

from ...module_utils.system.kernel_files import boot_id, read

_WATCH_S = 0.25


def token(pid: int) -> str:
    return f"{_place()} {pid} {_started(pid)}"


def has_ended(holder: str) -> bool:
    """Tell whether a playbook is known to be over. Only a playbook of this controller can be known to be over."""
    place, pid, started = holder.rsplit(" ", 2)
    return place == _place() and boot_id() is not None and _started(int(pid)) != started


def living_pid(holder: str) -> int | None:
    """Return the process id of a playbook that is known to be alive and is not the caller's, or None."""
    place, pid, started = holder.rsplit(" ", 2)
    return int(pid) if place == _place() and _started(int(pid)) == started and int(pid) != os.getppid() else None


def end_with_parent() -> None:
    """Ansible's workers outlive a playbook that is killed, and would go on changing its run and its hosts."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_S)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _place() -> str:
    """Return a name for the place in which process ids mean the same. Containers share their host's boot id."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()}/{boot_id()}/{os.stat(namespace).st_ino if namespace.exists() else ''}"


def _started(pid: int) -> str | None:
    fields = (read(Path(f"/proc/{pid}/stat")) or "").rpartition(")")[2].split()
    return fields[19] if fields and fields[0] != "Z" else None
