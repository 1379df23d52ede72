"""Keeping two runs with one id out of one bucket, where their rows would merge."""

from __future__ import annotations

from contextlib import suppress

from ...module_utils.schema.errors import LabError
from ..runs.manifest import Manifest
from . import manifests, schema
from .queries import QueryRefusedError, Reader


def is_taken(reader: Reader, manifest: Manifest, run_id: str) -> bool | None:
    """Tell whether the database has another run under this id, or return None if it answers no query."""
    try:
        stored = list(reader.select(manifests.MEASUREMENT, run=run_id))
        verdicts = [] if stored else list(reader.select(schema.VERDICTS, run=run_id))
    except QueryRefusedError:
        return None
    if own := [row for row in stored if row["time"] == manifest.created]:
        # An import takes its time from its files. A manifest that is incomplete is mended by publishing again.
        with suppress(LabError):
            return manifests.parse(own, reader.name).nonce != manifest.nonce
        return False
    # A run that has not ended has no manifest there, and each of its verdicts has the time of its test's start.
    own_times = {manifest.created, *(test.started for test in manifest.attempts)}
    return bool(stored) or any(row["time"] not in own_times for row in verdicts)
