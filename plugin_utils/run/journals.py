"""Reading the journals that have been copied to a run's folder."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

from ...module_utils.runner.workdir import JOURNAL
from ...module_utils.schema.codec import decode
from ...module_utils.schema.events import KINDS, End, Event
from . import migrations

_TYPES = {kind: event for event, kind in KINDS.items()}
_LONGEST_END = 2**16
_DAMAGE = (ValueError, KeyError, TypeError, RecursionError)


def read(folder: Path) -> Iterator[Event]:
    """Yield the events of the journal in this folder, without any lines that are damaged."""
    path = folder / JOURNAL
    if path.exists():
        with path.open("rb") as stream:
            lines = migrations.add_steps(filter(None, map(_load, stream)))
            yield from filter(None, map(_decode, lines))


def parse(line: bytes) -> Event | None:
    """Return a line's event, or None for what a crash leaves behind: an unfinished line, or zeros or other data."""
    data = _load(line)
    return _decode(data) if data else None


def _load(line: bytes) -> dict[str, Any] | None:
    if not line.endswith(b"}\n") or b"\0" in line:
        return None
    try:
        data: dict[str, Any] = json.loads(line)
        migrations.upgrade_event(data)
    except _DAMAGE:
        return None
    return data


def _decode(data: dict[str, Any]) -> Event | None:
    try:
        return cast(Event, decode(_TYPES[data["kind"]], data))
    except _DAMAGE:
        return None


def has_ended(folder: Path) -> bool:
    """Tell whether the journal is complete, without reading all of it."""
    try:
        with (folder / JOURNAL).open("rb") as stream:
            stream.seek(max(0, os.fstat(stream.fileno()).st_size - _LONGEST_END))
            return isinstance(parse(b"".join(stream.readlines()[-1:])), End)
    except FileNotFoundError:
        return False


def time_of_event(event: Event) -> datetime:
    return datetime.fromtimestamp(event.time, UTC)
