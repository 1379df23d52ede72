"""The settings that a playbook asks of a host."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class HostSettings:
    """The host's settings that shape a measurement.

    `auto` is the best for measuring where the host offers it, and `keep` leaves a setting as it is.
    """

    governor: str = "auto"
    scheduler: str = "auto"
    power_plan: str = "auto"
