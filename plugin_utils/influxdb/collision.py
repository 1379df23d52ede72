"""Keeping two runs with one id out of one bucket, where their rows would merge."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from ...module_utils.schema.errors import LabError
from ..runs.manifest import Manifest
from . import manifests, schema
from .queries import QueryRefusedError, Reader


@dataclass(frozen=True)
class Presence:
    """What a database has under a run's id: another run, or perhaps this one's manifest as it is now."""

    is_taken: bool
    has_manifest: bool = False


def look_up(reader: Reader, manifest: Manifest, run_id: str) -> Presence | None:
    """Return None if the database answers no query."""
    try:
        stored = list(reader.select(manifests.MEASUREMENT, {"run": run_id}))
        verdicts = [] if stored else list(reader.select(schema.VERDICTS, {"run": run_id}))
    except QueryRefusedError:
        return None
    if own := [row for row in stored if row["time"] == manifest.created]:
        # An import takes its time from its files. A manifest that is incomplete is mended by publishing again.
        with suppress(LabError):
            there = manifests.parse(own, reader.name)
            return Presence(there.nonce != manifest.nonce, manifests.are_alike(there, manifest))
        return Presence(is_taken=False)
    # A run that has not ended has no manifest there, and each of its verdicts has the time of its test's start.
    own_times = {manifest.created, *(test.started for test in manifest.attempts)}
    return Presence(bool(stored) or any(row["time"] not in own_times for row in verdicts))
