"""What a runner is told to sample."""

from __future__ import annotations

from dataclasses import dataclass

from .devices import Entry


@dataclass(frozen=True)
class Watch:
    """The `devices` to sample. Without any, only the host is."""

    interval_s: float
    devices: list[Entry]
    max_temperature: float | None = None
