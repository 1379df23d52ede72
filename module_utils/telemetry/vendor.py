"""Readings from a maker's tool, as its profile describes."""

from __future__ import annotations

import re

from ..schema.errors import LabError
from ..schema.nvme_logs import Reading
from ..schema.vendors import Readings
from ..system import tools

_TIMEOUT_S = 10


def read(section: Readings) -> Reading:
    try:
        return parse(tools.run(section.command, timeout_s=_TIMEOUT_S), section)
    except LabError:
        return {}


def parse(printed: str, section: Readings) -> Reading:
    found: Reading = {}
    for name, pattern in section.patterns.items():
        match = re.search(pattern, printed, re.MULTILINE)
        if match and re.fullmatch(r"-?\d[\d,]{0,40}(\.\d+)?", match[1] or ""):
            found[name] = float(match[1].replace(",", ""))
    if "life_pct" in found:
        found["wear_pct"] = round(100 - found.pop("life_pct"), 2)
    if section.throttles_at is not None and "temperature_c" in found:
        found["throttle_level"] = found["temperature_c"] >= section.throttles_at
    return found
