"""Replacing a file so that a crash leaves either the old content or the new."""

from __future__ import annotations

import io
import os
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO


@contextmanager
def replacing_bytes(path: Path, *, sync: bool = True) -> Iterator[BinaryIO]:
    """Yield a stream whose content takes the place of `path` once it is on disk.

    Without `sync` it does so at once, which outlasts a kill but not a loss of power.
    """
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as stream:
            yield stream
            stream.flush()
            if sync:
                os.fsync(stream.fileno())
        _replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Yield a text stream whose content takes the place of `path` once it is on disk."""
    with replacing_bytes(path) as raw:
        stream = io.TextIOWrapper(raw, encoding="utf-8", newline="")
        yield stream
        stream.detach()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as stream:
        stream.write(text)


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses while anyone reads either file, a virus scanner for instance."""
    for _ in range(100 if sys.platform == "win32" else 0):
        try:
            draft.replace(path)
            return
        except PermissionError:
            time.sleep(0.05)
    draft.replace(path)
