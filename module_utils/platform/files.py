"""Creating and opening the files that stand in for a drive, past the page cache."""

from __future__ import annotations

import os
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from ..system import windows_code


class Files(Protocol):
    def is_place_for_a_file(self, path: Path) -> bool:
        """Tell whether a path lies outside the system's folders of devices."""

    def refusal(self, path: str, file: os.stat_result) -> str | None:
        """Say what else reaches the file's blocks, in words that follow its path, or return None."""

    def holds(self, path: str) -> list[str]:
        """Return a phrase for each partition table or file system in the file."""

    def open_existing(self, path: str, *, write: bool) -> int:
        """Return a descriptor, without following a link."""

    def create(self, path: str) -> int:
        """Make a file that does not exist yet, and return its descriptor."""

    def set_size(self, descriptor: int, size: int) -> None:
        """Give the file its size, and reserve the space."""

    def set_length(self, descriptor: int, size: int) -> None:
        """Give the file its size, without writing to it."""

    def bytes_held(self, path: Path) -> int:
        """Return the space that the file takes on its disk."""

    def fix_modification_time(self, descriptor: int) -> None:
        """Make the file's time of modification final, so that closing it changes nothing."""

    def drop_cache(self, path: str) -> None:
        """Have the page cache forget a file whose writes have been synced."""

    def direct(self, descriptor: int) -> AbstractContextManager[None]:
        """Keep the descriptor's reads and writes out of the page cache within a block."""

    def probe_beside(self, path: Path, folder: Path) -> AbstractContextManager[int]:
        """Lend the descriptor of a temporary file on the same file system."""

    def name_for_fio(self, path: str) -> str:
        """Return a name of the file that this system's fio can open."""


if sys.platform == "win32":
    native: Files = windows_code.load("platform.windows.files")
else:
    from .linux import files as linux

    native: Files = linux
