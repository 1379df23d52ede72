"""Loop devices in memory, which have no pauses of their own."""

from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from rigs import loop


@contextmanager
def in_memory(size):
    """Yield its inventory entry."""
    with TemporaryDirectory(dir="/dev/shm") as folder:
        backing = Path(folder, "loop.img")
        path = loop.attach(backing, size)
        try:
            yield {"name": "loop", "path": path, "destroy_data": True}
        finally:
            loop.detach(path, backing)
