"""Real servers and devices for the tests. Each is made here, binds to loopback, and is taken down by its id."""

import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ssdlab")

_PORTS = []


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
    """Return a port that the kernel gives to nobody else while this process lives.

    It refuses connections until a server binds to it with SO_REUSEADDR, as servers do, and again once that has ended.
    """
    _PORTS.append(holder := socket.socket())
    holder.bind(("127.0.0.1", 0))
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    return holder.getsockname()[1]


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


def _states(pid):
    """Return the letters for the states of a process's threads, without those that have ended."""
    states = set()
    with suppress(FileNotFoundError, ProcessLookupError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with suppress(FileNotFoundError, ProcessLookupError):
                states.add(Path(f"/proc/{pid}/task/{thread}/stat").read_text().rpartition(")")[2].split()[0])
    return states - {"Z", "X"}


def is_alive(pid):
    """Its first thread can have ended while another still has I/O under way."""
    return bool(_states(pid))


@contextmanager
def paused(pid):
    """Keep a process where it is, so that the block can take any time."""
    os.kill(pid, signal.SIGSTOP)
    try:
        wait_for(lambda: _states(pid) == {"T"}, f"process {pid} to pause")
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def stop(pid, folder):
    """End a server, provided that the id still belongs to the one started on `folder`."""
    if is_alive(pid) and os.fsencode(folder) in Path(f"/proc/{pid}/cmdline").read_bytes():
        os.kill(pid, signal.SIGTERM)
        wait_for(lambda: not is_alive(pid), f"process {pid} to end")


def build_library(name, folder):
    """Return the library for LD_PRELOAD whose source lies beside this file."""
    library = folder / f"{name}.so"
    source = Path(__file__).with_name(f"{name}.c")
    subprocess.run([program("gcc"), "-shared", "-fPIC", "-o", library, source], check=True)
    return library
