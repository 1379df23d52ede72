"""Proof that an erase did something. Tools exit with 0 after erasing nothing, and erased flash may read as anything."""

from __future__ import annotations

import hashlib
import io
import mmap
import os
import random
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ..schema.errors import LabError
from . import files
from .guard import Claim

_STRETCHES = 64
_SIZE = 4096


@dataclass(frozen=True)
class Markers:
    token: bytes
    offsets: list[int]


def write(claim: Claim, span: int) -> Markers:
    """Mark the first and last block of `span` bytes, and a random one in each of 64 stretches between."""
    blocks = span // _SIZE
    places = {0, blocks - 1, *(int((stretch + random.random()) * blocks / _STRETCHES) for stretch in range(_STRETCHES))}
    markers = Markers(b"ssdlab marker " + secrets.token_hex(9).encode(), sorted(place * _SIZE for place in places))
    with _direct(claim) as page:
        page.write(markers.token * (_SIZE // len(markers.token)))
        for offset in markers.offsets:
            _write(claim, page, offset)
    os.fsync(claim.descriptor)
    if surviving(claim, markers) != len(markers.offsets):
        raise LabError(f"{claim.device.path} does not keep what is written to it, so an erase cannot be verified")
    return markers


def surviving(claim: Claim, markers: Markers) -> int:
    count = 0
    with _direct(claim) as page:
        for offset in markers.offsets:
            try:
                length = _read(claim, page, offset)
            except OSError as error:
                raise LabError(
                    f"{claim.device.path} cannot be read at byte {offset} ({error.strerror}), "
                    "so the erase cannot be verified"
                ) from None
            count += page.find(markers.token, 0, length) >= 0
    return count


def fingerprint(claim: Claim, span: int) -> str:
    """Return a checksum of 64 blocks, evenly spread over `span` bytes."""
    digest = hashlib.sha256()
    with _direct(claim) as page:
        for stretch in range(_STRETCHES):
            digest.update(page[: _read(claim, page, span // _SIZE * stretch // _STRETCHES * _SIZE)])
    return digest.hexdigest()


def write_first_block(claim: Claim, data: bytes) -> None:
    with _direct(claim) as page:
        page.write(data)
        _write(claim, page, 0)
    os.fsync(claim.descriptor)


def read_first_block(claim: Claim) -> bytes:
    with _direct(claim) as page:
        return page[: _read(claim, page, 0)]


@contextmanager
def _direct(claim: Claim) -> Iterator[mmap.mmap]:
    """Lend a buffer for I/O past the page cache, which knows nothing of what a tool told the drive."""
    with files.native.direct(claim.descriptor), mmap.mmap(-1, _SIZE) as page:
        yield page


def _write(claim: Claim, page: mmap.mmap, offset: int) -> None:
    os.lseek(claim.descriptor, offset, os.SEEK_SET)
    os.write(claim.descriptor, page)


def _read(claim: Claim, page: mmap.mmap, offset: int) -> int:
    os.lseek(claim.descriptor, offset, os.SEEK_SET)
    return io.FileIO(claim.descriptor, closefd=False).readinto(page) or 0
