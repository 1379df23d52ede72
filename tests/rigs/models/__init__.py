"""A host whose drives are models, below the real nvme-cli, hdparm, sg3_utils and fio.

It is a mount namespace with a /dev and a list of disks of its own, so the machine's disks do not exist in it. Data
goes to loop devices. Commands go from the tools' ioctls to the models, which run in the process of the tests.
"""

import errno
import os
import socket
import struct
import subprocess
import sys
import threading
import traceback
from contextlib import ExitStack, suppress
from pathlib import Path

import yaml

from rigs import CACHE, UnavailableError, loop, program
from rigs.models.kernel import Kernel, Memory
from rigs.models.nvme import NvmeModel
from rigs.models.sata import SataModel
from rigs.models.scsi import ScsiModel

HERE = Path(__file__).parent
DRIVES = yaml.safe_load((HERE / "drives.yml").read_text())

_KINDS = {"nvme": NvmeModel, "sata": SataModel, "scsi": ScsiModel}
_MOUNTS = """
mkdir -p /var/lib/ssdlab
for folder in /dev /sys/block /sys/class /var/lib/ssdlab; do mount -t tmpfs models $folder; done
cd /dev
mknod -m 666 null c 1 3; mknod -m 666 zero c 1 5; mknod -m 666 random c 1 8; mknod -m 666 urandom c 1 9
mkdir shm; ln -s /proc/self/fd fd
echo ready
exec cat
"""


def debian_programs(release):
    """Return the folder with the fio and nvme-cli of another release of Debian."""
    folder = CACHE / "debian" / release / "wrappers"
    if not folder.exists():
        raise UnavailableError(f"the programs of Debian {release} are not installed; `make test` fetches them")
    return folder


class ModelHost:
    """`python` is an interpreter that runs on this host. Programs in the folder `programs` come first in its PATH."""

    def __init__(self, folder):
        loop.check()
        folder.mkdir()
        self.programs, self.python, self._enter = folder / "bin", folder / "python", folder / "enter"
        self.programs.mkdir()
        self._faults = []
        self._stack = ExitStack()
        library = folder / "forward.so"
        subprocess.run([program("gcc"), "-shared", "-fPIC", "-o", library, HERE / "forward.c"], check=True)
        command = [program("unshare"), "--mount", "--propagation=private", "sh", "-ec", _MOUNTS]
        holder = self._stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        if holder.stdout.readline() != b"ready\n":
            raise UnavailableError("the models of drives need a mount namespace")
        self.kernel = Kernel(Path(f"/proc/{holder.pid}/root"), folder, self._stack)
        self._enter.write_text(
            f'#!/bin/sh\nexec {program("nsenter")} --target {holder.pid} --mount --wdns="$PWD" '
            f'env LD_PRELOAD={library} PATH="{self.programs}:$PATH" "$@"\n'
        )
        self.python.write_text(f'#!/bin/sh\nexec {self._enter} {sys.executable} "$@"\n')
        for script in (self._enter, self.python):
            script.chmod(0o755)
        listener = self._stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        listener.bind(str(self.kernel.root / "dev/models"))
        listener.listen()
        self._stack.callback(listener.shutdown, socket.SHUT_RDWR)
        threading.Thread(target=self._serve, args=[listener], daemon=True).start()

    def close(self):
        self._stack.close()
        assert not self._faults, self._faults[0]

    def plug(self, name, **changes):
        """Add one of the drives in drives.yml, and return its model."""
        description = {"serial": name.upper(), **DRIVES[name], **changes}
        return _KINDS[description.pop("kind")](self.kernel, **description)

    def use(self, release, name):
        """From now on the host has that program from another release of Debian."""
        (self.programs / name).symlink_to(debian_programs(release) / name)

    def sh(self, script):
        return subprocess.check_output([self._enter, "sh", "-ec", script], text=True, stderr=subprocess.STDOUT)

    def _serve(self, listener):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._answer, args=[listener.accept()[0]], daemon=True).start()

    def _answer(self, link):
        """A test may kill the caller at any moment."""
        with link, suppress(FileNotFoundError, ProcessLookupError, BrokenPipeError):
            pid, _, _ = struct.unpack("3i", link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
            descriptor, request, argument = struct.unpack("3q", link.recv(24))
            handler = self.kernel.handlers.get(os.readlink(f"/proc/{pid}/fd/{descriptor}"))
            with open(f"/proc/{pid}/mem", "r+b", buffering=0) as file:
                try:
                    answer = handler(request, argument, Memory(file.fileno(), pid)) if handler else -errno.ENOTTY
                except Exception:
                    self._faults.append(traceback.format_exc())
                    answer = -errno.EIO
            link.send(struct.pack("q", answer))
