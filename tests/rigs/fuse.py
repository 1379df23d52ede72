"""Block devices whose behaviour is a program of ours: a loop device over the one large file of a FUSE file system."""

import hashlib
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from rigs import CACHE, UnavailableError, loop, program, wait_for


def built(source, *options):
    """Compile a C file, unless the cache has it already."""
    digest = hashlib.sha256(source.read_bytes() + " ".join(options).encode()).hexdigest()[:12]
    target = CACHE / source.stem / digest
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_suffix(f".{os.getpid()}")
        subprocess.run([program("gcc"), "-O2", "-o", partial, source, *options], check=True)
        partial.rename(target)
    return target


@contextmanager
def block_device(source, folder, arguments, sector_size):
    """Yield the path of a loop device over the file `drive`, which the program serves in a new folder."""
    loop.check()
    if not (Path("/dev/fuse").exists() and Path("/usr/include/fuse3/fuse.h").exists()):
        raise UnavailableError("a simulated drive needs /dev/fuse and libfuse3-dev")
    folder.mkdir()
    backing = folder / "drive"
    with subprocess.Popen([built(source, "-DWITH_FUSE", "-lfuse3"), folder, *map(str, arguments)]) as server:
        try:
            wait_for(backing.exists, "the simulated drive")
            path = loop.attach_existing(backing, sector_size)
            try:
                yield path
            finally:
                loop.detach(path, backing)
        finally:
            server.terminate()
