"""Real servers and devices for the tests. Each is made here, binds to loopback, and is taken down by its id."""

import os
import shutil
import signal
import socket
import time
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ssdlab")


class UnavailableError(Exception):
    """This machine lacks what a rig needs."""


def program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"], "/usr/sbin", "/sbin"]))
    if not found:
        raise UnavailableError(f"{name} is not installed; `make test` tries to install it")
    return found


def newest_fio():
    newest = CACHE / "fio-newest/bin/fio"
    if not newest.exists():
        raise UnavailableError("conda-forge's fio is not installed; `make test` does that with micromamba")
    return str(newest)


def need_root(purpose):
    if os.geteuid() != 0:
        raise UnavailableError(f"{purpose} needs root")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.02)
    return outcome


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def stop(pid, folder):
    """End a server, provided that the id still belongs to the one started on `folder`."""
    if is_alive(pid) and os.fsencode(folder) in Path(f"/proc/{pid}/cmdline").read_bytes():
        os.kill(pid, signal.SIGTERM)
        wait_for(lambda: not is_alive(pid), f"process {pid} to end")
