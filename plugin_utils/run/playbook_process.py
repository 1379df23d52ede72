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


def describe(holder: str) -> str:
    place, pid, _ = holder.rsplit(" ", 2)
    return f"the ansible-playbook with the process id {pid}" + (
        "" if is_of_this_controller(holder) else f" on {place.partition('/')[0]}"
    )


def is_of_this_controller(holder: str) -> bool:
    """A playbook from before the controller's last boot is not, since its process id means nothing now."""
    return holder.rsplit(" ", 2)[0] == _place()


def read_command_of_starter(pid: int) -> list[str]:
    """Return the command line of the process that started a playbook."""
    return (read(Path(f"/proc/{_read_stat(pid)[1]}/cmdline")) or "").split("\0")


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


def _read_stat(pid: int) -> list[str]:
    return (read(Path(f"/proc/{pid}/stat")) or "").rpartition(")")[2].split()


def _started(pid: int) -> str | None:
    fields = _read_stat(pid)
    return fields[19] if fields and fields[0] != "Z" else None
