"""Records that must outlive a run, a crash and a reboot.

Their place cannot be set, so that all runs on a host find the same ones.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..schema.errors import LabError
from . import atomic


def is_privileged() -> bool:
    """Tell whether this process may change the host.

    On Windows, only an administrator can have installed the Python that runs this.
    """
    return sys.platform == "win32" or os.geteuid() == 0


def folder(kind: str) -> Path:
    if sys.platform == "win32":
        # Not in ProgramData, where any user may put files. Installers are run from here.
        return Path(os.environ["PROGRAMW6432"], "ssdlab", "state", kind)
    return Path("/var/lib/ssdlab" if is_privileged() else "~/.ssdlab/state", kind).expanduser()


@dataclass(frozen=True)
class Record:
    path: Path

    @classmethod
    def at(cls, kind: str, key: str) -> Record:
        readable = re.sub(r"\W+", "-", key, flags=re.ASCII)[:60].strip("-")
        return cls(folder(kind) / f"{readable}-{hashlib.sha256(key.encode()).hexdigest()[:8]}.json")

    @classmethod
    def every(cls, kind: str) -> list[Record]:
        return [cls(path) for path in sorted(folder(kind).glob("*.json"))]

    def read(self) -> dict[str, Any]:
        """Return the record's content, which is empty if there is none."""
        try:
            return dict(json.loads(self.path.read_bytes()))
        except FileNotFoundError:
            return {}
        except (ValueError, TypeError) as error:
            raise LabError(f"{self.path} is damaged ({error}); repair or remove it") from None

    def write(self, data: dict[str, Any]) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        atomic.write_text(self.path, json.dumps(data, indent=1) + "\n")
        if sys.platform == "win32":
            return
        parent = os.open(self.path.parent, os.O_RDONLY)
        try:
            os.fsync(parent)
        finally:
            os.close(parent)

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
