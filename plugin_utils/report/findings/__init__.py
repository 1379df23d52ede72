"""What the data shows, in words. docs/report.md has the rule of each kind."""

from __future__ import annotations

from ..sections.group import Group
from . import comparing, depths, over_time
from .model import Finding

_RULES = (comparing.find, over_time.settling, over_time.stalls, over_time.throttling, depths.find)

__all__ = ["Finding", "of"]


def of(group: Group) -> list[Finding]:
    return [finding for rule in _RULES for finding in rule(group)]
