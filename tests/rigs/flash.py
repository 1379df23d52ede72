"""The simulated flash drive of flash.c: as a model that only counts, and as a block device that keeps time."""

import ctypes
import functools
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from rigs import fuse

PAGE = 4096
SOURCE = Path(__file__).with_name("flash.c")


@functools.cache
def _library():
    library = ctypes.CDLL(fuse.built(SOURCE, "-shared", "-fPIC"))
    library.drive_new.restype = ctypes.c_void_p
    for name in ("flash_writes", "fill", "write_randomly", "write_runs", "write_these"):
        getattr(library, f"drive_{name}").restype = ctypes.c_double
    return library


@dataclass(frozen=True)
class Flash:
    """`spare` is a share of the raw flash, and `cache` of the capacity. `speed` is the pages written in a second.

    A page has `unit` bytes. With a `swing`, its speed is a sawtooth of `period_s`, by that share to each side.
    """

    spare: float
    cache: float = 0.0
    pages: int = 32768
    block_pages: int = 64
    speed: float = 8000
    unit: int = PAGE
    takes_oldest: bool = False
    swing: float = 0.0
    period_s: float = 1.0

    @property
    def capacity(self):
        return self.pages * self.unit

    @property
    def blocks(self):
        return round(self.pages / (1 - self.spare) / self.block_pages)

    @property
    def raw_capacity(self):
        return self.blocks * self.block_pages * self.unit

    @property
    def shape(self):
        return self.pages, self.blocks, self.block_pages, round(self.cache * self.pages), int(self.takes_oldest)

    @property
    def sawtooth(self):
        return self.swing, self.period_s * self.speed

    def true_iops(self, used=1.0):
        """The lasting level of even 4 KiB writes to a share of the capacity, as the mean over four capacities."""
        pages = round(self.pages * used)
        model = Model(replace(self, spare=1 - pages * self.unit / self.raw_capacity, cache=0, pages=pages, swing=0))
        model.fill()
        model.write(4 * pages)
        return self.speed * 4 * pages / model.write(4 * pages)


class Model:
    """Each way of writing returns the time that it took, in writes of one page to the flash."""

    def __init__(self, flash, seed=1):
        self._pages, self._library = flash.pages, _library()
        sawtooth = map(ctypes.c_double, flash.sawtooth)
        self._drive = ctypes.c_void_p(self._library.drive_new(*flash.shape, *sawtooth, ctypes.c_uint64(seed)))

    def __del__(self):
        self._library.drive_free(self._drive)

    def fill(self):
        return self._library.drive_fill(self._drive)

    def write(self, count, zone_shares=(100,)):
        shares = (ctypes.c_int * len(zone_shares))(*zone_shares)
        return self._library.drive_write_randomly(self._drive, count, shares, len(shares))

    def write_runs(self, count, length, first=-1):
        return self._library.drive_write_runs(self._drive, count, length, first)

    def write_these(self, pages):
        return self._library.drive_write_these(self._drive, len(pages), (ctypes.c_int * len(pages))(*pages))

    def flash_writes(self):
        """In capacities."""
        return self._library.drive_flash_writes(self._drive) / self._pages


@dataclass(frozen=True)
class Served:
    path: str
    folder: Path
    flash: Flash

    def flash_writes(self):
        """In capacities."""
        return float((self.folder / "counters").read_text()) / self.flash.pages


@contextmanager
def served(flash, folder):
    """The drive as a loop device over a FUSE file in a new folder."""
    with fuse.block_device(SOURCE, folder, (*flash.shape, *flash.sawtooth, flash.speed, flash.unit), PAGE) as path:
        yield Served(path, folder, flash)
