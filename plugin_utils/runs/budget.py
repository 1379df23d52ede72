"""What is left of a run's `max_time` and `max_written`."""

from __future__ import annotations

from datetime import UTC, datetime
from itertools import chain

from ...module_utils.schema.events import Limit
from .manifest import Manifest
from .test_record import TestRecord


def seconds_left(manifest: Manifest) -> float | None:
    return (manifest.deadline - datetime.now(UTC)).total_seconds() if manifest.deadline else None


def bytes_left(manifest: Manifest, test: TestRecord) -> float | None:
    """Return the bytes that the test may still write, or None without a limit.

    The limit is each drive's, and a volume spreads its writes evenly.
    """
    if (limit := manifest.campaign.max_written) is None:
        return None
    drives = [
        [
            one
            for one in manifest.attempts
            if one.host == test.host and member.name in (other.name for other in one.prepared)
        ]
        for member in test.prepared
    ]
    # A runner stops by its own estimate, which can be a little ahead of the bytes that fio then reports.
    if any(one.playbook == manifest.playbook and one.limit == "max_written" for one in chain(*drives)):
        return 0.0
    used = max(sum(one.written_bytes / len(one.prepared) for one in attempts) for attempts in drives)
    return float(limit - used) * len(test.prepared)


def spent(manifest: Manifest, test: TestRecord) -> Limit | None:
    """Return the name of a limit that leaves nothing for the test."""
    left: dict[Limit, float | None] = {"max_time": seconds_left(manifest), "max_written": bytes_left(manifest, test)}
    return next((name for name, amount in left.items() if amount is not None and amount <= 0), None)
