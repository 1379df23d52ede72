"""What Linux would show of a modelled drive: its nodes in /dev and its folders in /sys."""

import errno
import hashlib
import os
import shutil
import stat
import subprocess
from dataclasses import dataclass
from pathlib import Path

from rigs import loop, program

OLD_DATA = b"old data"
_HEAD_BYTES = 2**20
# What forward.c asks in place of an ioctl, before a read or a write of a disk.
READ, WRITE = 1, 2


@dataclass
class Memory:
    """The memory of the process that has called an ioctl."""

    descriptor: int
    pid: int

    def read(self, address, length):
        return os.pread(self.descriptor, length, address) if length else b""

    def write(self, address, data):
        if data:
            os.pwrite(self.descriptor, data, address)

    def offset_in_mapping(self, address):
        """Return how far into its mapping a buffer begins. One from the heap lies among other objects, far in."""
        for line in Path(f"/proc/{self.pid}/maps").read_text().splitlines():
            first, end = (int(number, 16) for number in line.split()[0].split("-"))
            if first <= address < end:
                return address - first
        raise AssertionError(f"{address:#x} is not mapped")


class Work:
    """The sanitize or format that a drive does on its own. It has no clock, and moves on when the host looks at it.

    `intrusions` names all that the drive was sent meanwhile, other than reads and questions.
    """

    def __init__(self):
        self.name, self.intrusions = None, []

    def start(self, name, looks, at_end):
        self.name, self._looks, self._seen, self._at_end = name, looks, 0, at_end

    def look(self):
        """Return the progress in 65,536ths, or None if there is no work."""
        if self.name:
            self._seen += 1
            if self._seen < self._looks:
                return int(65536 * self._seen / self._looks)
            self.finish()
        return None

    def finish(self):
        self.name = None
        self._at_end()

    def is_disturbed_by(self, command):
        if self.name:
            self.intrusions.append(command)
        return bool(self.name)

    def answer_io(self, request, is_in_failure_mode):
        is_refused = self.is_disturbed_by("write") if request == WRITE else self.look() is not None
        return -errno.EIO if is_refused or is_in_failure_mode() else 0


class Medium:
    """A sparse file behind a loop device. `number` is the device's, and makes names that no other test has."""

    def __init__(self, file, device, size):
        self.file, self.loop, self.size = file, device, size
        self.node = os.stat(self.loop).st_rdev
        self.number = os.minor(self.node)

    def wipe(self, size=None):
        self.size = self.size if size is None else size
        os.truncate(self.file, 0)
        os.truncate(self.file, self.size)
        subprocess.run([program("losetup"), "--set-capacity", self.loop], check=True)
        subprocess.run([program("blockdev"), "--flushbufs", self.loop], check=True)

    def fill(self):
        with self.file.open("r+b") as stream:
            stream.write(OLD_DATA * (_HEAD_BYTES // len(OLD_DATA)))
            os.fsync(stream.fileno())

    def has_old_data(self):
        with self.file.open("rb") as stream:
            return OLD_DATA in stream.read(_HEAD_BYTES)

    def checksum(self):
        with self.file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()


class SimulatedMedium(Medium):
    """The file of a simulated drive, whose size is fixed."""

    def wipe(self, size=None):
        subprocess.run([program("fallocate"), "--punch-hole", "--length", str(self.size), self.file], check=True)
        subprocess.run([program("blockdev"), "--flushbufs", self.loop], check=True)


class Kernel:
    """Paths are those on the host, which is reached from outside through `root`. New media go in `folder`."""

    def __init__(self, root, folder, stack):
        self.root, self.folder, self._stack = root, folder, stack
        self.handlers = {}
        self._media = 0
        self.spare_media = []

    def medium(self, size):
        """Return the next of the `spare_media`, or else a new one."""
        if self.spare_media:
            return self.spare_media.pop(0)
        self._media += 1
        file = self.folder / f"medium-{self._media}.img"
        return self._kept(Medium(file, loop.attach(file, size), size))

    def twin(self, medium):
        """Return a second path to the same data."""
        return self._kept(Medium(medium.file, loop.attach_existing(medium.file), medium.size))

    def _kept(self, medium):
        self._stack.callback(loop.detach, medium.loop, medium.file)
        return medium

    def card(self, number, driver):
        """Return the folder of a new PCI function."""
        folder = Path(f"/sys/class/hardware/pci0000:00/0000:{number:02x}:00.0")
        self.attributes(folder, vendor="0x1b36", numa_node=-1)
        self.link(folder / "driver", f"/sys/bus/pci/drivers/{driver}")
        return folder

    def outside(self, path):
        return self.root / Path(path).relative_to("/")

    def attributes(self, folder, **values):
        self.outside(folder).mkdir(parents=True, exist_ok=True)
        for name, value in values.items():
            self.outside(folder / name).write_bytes(value if isinstance(value, bytes) else f"{value}\n".encode())

    def link(self, path, target):
        self.outside(path).parent.mkdir(parents=True, exist_ok=True)
        if not self.outside(path).is_symlink():
            self.outside(path).symlink_to(target)

    def add_node(self, name, kind, number, handler):
        if not self.outside(f"/dev/{name}").exists():
            os.mknod(self.outside(f"/dev/{name}"), kind | 0o660, number)
        self.handlers[f"/dev/{name}"] = handler

    def show_disk(self, name, parent, medium, handler, *, sector_size=512, discards=True, zoned="none", **values):
        folder = parent / name
        number = f"{os.major(medium.node)}:{medium.number}"
        self.attributes(folder, dev=number, size=medium.size // 512, ro=0, hidden=0, **values)
        self.attributes(
            folder / "queue",
            logical_block_size=sector_size,
            zoned=zoned,
            discard_max_bytes=2**31 * discards,
            discard_granularity=4096 * discards,
        )
        self.link(folder / "device", parent)
        self.link(folder / "stat", Path("/sys/block", Path(medium.loop).name, "stat").resolve())
        self.add_node(name, stat.S_IFBLK, medium.node, handler)
        self.link(Path("/sys/block", name), folder)

    def hide_disk(self, name, parent):
        if self.outside(parent / name).exists():
            self.outside(f"/sys/block/{name}").unlink()
            self.outside(f"/dev/{name}").unlink()
            shutil.rmtree(self.outside(parent / name))
