"""Loop devices over files of our own, and throttles for them."""

import fcntl
import os
import subprocess
import uuid
from contextlib import contextmanager
from pathlib import Path

from rigs import UnavailableError, need_root, program, wait_for

BLKIO = Path("/sys/fs/cgroup/blkio")


def check():
    need_root("a loop device")
    if not Path("/dev/loop-control").exists():
        raise UnavailableError("this machine has no loop devices")


@contextmanager
def _turn():
    """One at a time: of two that find one free device, the loser has it open for a moment, and the guard sees that."""
    with open("/dev/loop-control", "rb") as control:
        fcntl.flock(control, fcntl.LOCK_EX)
        yield


def attach(backing, size, sector_size=512):
    check()
    with open(backing, "xb") as stream:
        stream.truncate(size)
    return attach_existing(backing, sector_size)


def attach_existing(backing, sector_size=512):
    command = [program("losetup"), "--find", "--show", "--direct-io=on", f"--sector-size={sector_size}", backing]
    with _turn():
        return subprocess.check_output(command, text=True).strip()


def detach(path, backing):
    attached = Path("/sys/block", Path(path).name, "loop/backing_file")
    if attached.exists() and attached.read_text().strip() == str(Path(backing).resolve()):
        subprocess.run([program("losetup"), "--detach", path], check=True)


def shrink(path, size):
    """Nothing may write meanwhile, since a write would extend the file again."""
    wait_until_idle(path)
    os.truncate(Path("/sys/block", Path(path).name, "loop/backing_file").read_text().strip(), size)
    subprocess.run([program("losetup"), "--set-capacity", path], check=True)


@contextmanager
def swapped(path, other, data):
    """Another drive under the same name."""
    own = Path("/sys/block", Path(path).name, "loop/backing_file").read_text().strip()
    other.write_bytes(data)

    def attach_to(backing, instead_of):
        with _turn():
            detach(path, instead_of)
            wait_for(lambda: not Path("/sys/block", Path(path).name, "loop").exists(), "the loop device to be free")
            subprocess.run([program("losetup"), "--direct-io=on", path, backing], check=True)

    attach_to(other, own)
    try:
        yield
    finally:
        attach_to(own, other)


def counters(path):
    """Reads and writes completed, and requests in flight, as the kernel counts them."""
    fields = [int(field) for field in Path("/sys/block", Path(path).name, "stat").read_text().split()]
    return {"reads": fields[0], "writes": fields[4], "in_flight": fields[8], "discards": fields[11]}


def discarded_bytes(path):
    return int(Path("/sys/block", Path(path).name, "stat").read_text().split()[13]) * 512


def wait_until_idle(path):
    wait_for(lambda: not counters(path)["in_flight"], "the I/O in flight to end")


class Throttle:
    def __init__(self, group, path):
        self._group = group
        number = os.stat(path).st_rdev
        self._device = f"{os.major(number)}:{os.minor(number)}"

    def limit(self, what, value):
        """`what` is write_iops, read_bps and so on. A value of 0 lifts the limit."""
        (self._group / f"blkio.throttle.{what}_device").write_text(f"{self._device} {value}")

    def take_in(self, pid):
        (self._group / "cgroup.procs").write_text(str(pid))

    def wrap(self, fio, script):
        """A stand-in path for fio that runs the real one under the throttle."""
        script.write_text(f'#!/bin/sh\necho $$ > {self._group}/cgroup.procs\nexec {fio} "$@"\n')
        script.chmod(0o755)
        return str(script)


@contextmanager
def throttled(path):
    if not (BLKIO / "cgroup.procs").exists():
        raise UnavailableError("throttling needs the blkio controller of cgroup v1")
    group = BLKIO / f"ssdlab-test-{uuid.uuid4().hex}"
    group.mkdir()
    throttle = Throttle(group, path)
    try:
        yield throttle
    finally:
        throttle.limit("write_bps", 0)
        wait_for(lambda: not (group / "cgroup.procs").read_text(), "the throttled processes to end")
        group.rmdir()
