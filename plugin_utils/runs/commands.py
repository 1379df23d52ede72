"""A run's copy of the record that each host keeps of the commands that it sent to its drives."""

from __future__ import annotations

import json
from pathlib import Path
from urllib.parse import quote

from .folder import RunFolder


def path(run: RunFolder, host: str) -> Path:
    return run.path / "commands" / f"{quote(host, safe='')}.jsonl"


def last_id(run: RunFolder, host: str) -> str | None:
    lines = _whole_lines(path(run, host)).splitlines()
    return str(json.loads(lines[-1])["id"]) if lines else None


def append(run: RunFolder, host: str, lines: list[str]) -> None:
    """Add the lines, in place of any that a crash left unfinished."""
    if not lines:
        return
    file = path(run, host)
    file.parent.mkdir(exist_ok=True)
    with file.open("ab") as stream:
        stream.truncate(len(_whole_lines(file)))
        stream.write("".join(f"{line}\n" for line in lines).encode())


def _whole_lines(file: Path) -> bytes:
    data = file.read_bytes() if file.exists() else b""
    return data[: data.rfind(b"\n") + 1]
