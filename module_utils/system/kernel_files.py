"""Reading the small text files in which the kernel and the system describe themselves."""

from __future__ import annotations

from pathlib import Path


def read(path: Path | str) -> str | None:
    """Return the trimmed text of a file, or None if it is absent or empty."""
    try:
        with open(path, "rb", buffering=0) as stream:
            return stream.readall().decode(errors="replace").strip() or None
    except OSError:
        return None
