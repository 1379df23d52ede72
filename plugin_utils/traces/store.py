"""A run's own copies of its traces, so that editing or moving one cannot change a run under way."""

from __future__ import annotations

import zipfile
from pathlib import Path

from ...module_utils.schema.errors import LabError
from ...module_utils.schema.layout import Layout
from . import facts, iolog, reading
from .facts import TraceFacts
from .iolog import Replay


def keep(run: Path, source: Path, trace: TraceFacts) -> None:
    copy = copy_in(run, trace)
    copy.parent.mkdir(exist_ok=True)
    with copy.open("wb") as stream:
        stream.writelines(reading.content(source))
    if facts.digest(copy) != trace.sha256:
        raise LabError(f"{source} changed while the run was planned")


def pack(run: Path, trace: TraceFacts, replays: list[Replay], layout: Layout, target: Path) -> None:
    """Write the zip file that a test's jobs read their logs from."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for replay in dict.fromkeys(replays):
            events = reading.events(copy_in(run, trace), trace.format, trace.action, trace.layout)
            iolog.pack(events, replay, layout, archive, target.parent)


def copy_in(run: Path, trace: TraceFacts) -> Path:
    return run / "traces" / trace.sha256[:16]
