"""What the data shows, in words. docs/report.md has the rule of each kind."""

from __future__ import annotations

from . import comparing, depths, over_time
from .model import Rule

RULES = (
    Rule("Burst and steady level", over_time.settling, over_time.settling_chart),
    Rule("Over-provisioning", comparing.overprovisioning, comparing.chart),
    Rule("Windows against Linux", comparing.systems, comparing.chart),
    Rule("The best depth", depths.best, depths.chart),
    Rule("Throughput that falls with depth", depths.falling, depths.chart),
    Rule("Stalls", over_time.stalls, over_time.stalls_chart),
    Rule("Thermal throttling", over_time.throttling, over_time.throttling_chart),
)
