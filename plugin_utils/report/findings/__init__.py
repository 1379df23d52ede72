"""What the data shows, in words. docs/report.md has the rule of each kind."""

from __future__ import annotations

from ..sections.group import Group
from . import comparing, over_time, side_by_side
from .model import Finding

_RULES = (
    side_by_side.find,
    comparing.find,
    over_time.settling,
    over_time.swinging,
    over_time.stalls,
    over_time.throttling,
    comparing.find_in_sweeps,
)

__all__ = ["Finding", "find_all"]


def find_all(group: Group) -> list[Finding]:
    return [finding for rule in _RULES for finding in rule(group)]
