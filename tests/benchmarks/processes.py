"""What processes cost."""

import os
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

import psutil

from rigs import program
from support.playbooks import environment

MB = 1e6
NICEST = 19


@dataclass
class Cost:
    seconds: float
    cpu_s: float
    peak_mb: float


def cost_of(command, **variables):
    """By GNU time, since a child of this process would inherit its peak memory."""
    with NamedTemporaryFile("r") as figures:
        timed = [program("time"), "--format=%e %U %S %M", f"--output={figures.name}", *command]
        subprocess.run(timed, check=True, stdout=subprocess.DEVNULL, env={**environment(), **variables})
        seconds, user, system, kib = map(float, figures.read().split())
    return Cost(seconds, user + system, kib * 1024 / MB)


def family(pid):
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        return [process, *process.children(recursive=True)]
    return []


def total(pid, quantity):
    """Of a process and its descendants."""
    amount = 0
    for process in family(pid):
        with suppress(psutil.NoSuchProcess):
            amount += quantity(process)
    return amount


def memory_mb(pid):
    """Shared pages count once."""
    return total(pid, lambda process: process.memory_full_info().pss) / MB


def cpu_s(pid):
    """With that of descendants that have ended."""
    return total(pid, lambda process: sum(process.cpu_times()[:4]))


def of_ansible(pid, quantity):
    """Of a playbook and its workers, without the commands that they run on hosts."""
    return total(pid, lambda process: quantity(process) if pid in (process.pid, process.ppid()) else 0)


def ansible_cpu_s(pid):
    return of_ansible(pid, lambda process: sum(process.cpu_times()[:2]))


def ansible_memory_mb(pid):
    return of_ansible(pid, lambda process: process.memory_full_info().pss) / MB


def put_last(pid):
    """Let a detached process and its descendants run only when nothing else wants to."""
    for process in family(pid):
        with suppress(psutil.NoSuchProcess, ProcessLookupError, FileNotFoundError):
            for thread in process.threads():
                os.setpriority(os.PRIO_PROCESS, thread.id, NICEST)
            # Where the kernel shares the CPU out by session, that has a priority of its own.
            Path(f"/proc/{process.pid}/autogroup").write_text(str(NICEST))


def timed(work):
    began = time.monotonic()
    work()
    return time.monotonic() - began
