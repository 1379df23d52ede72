"""Sizes, durations, rates, percentages and temperatures."""

from __future__ import annotations

import math
import re
from fractions import Fraction
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer

_NUMBER = r"([0-9]{1,20}(?:\.[0-9]{1,20})?)"
_SECONDS = {
    **dict.fromkeys(("ms", "msec"), Fraction(1, 1000)),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), Fraction(1)),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), Fraction(60)),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), Fraction(3600)),
    **dict.fromkeys(("d", "day", "days"), Fraction(86400)),
}


def size(value: object) -> int:
    """`GB` is decimal and `GiB` binary. A lone `k`, `M` or `G` is binary, as in the workload name `4k`."""
    found = re.fullmatch(rf"{_NUMBER}\s*(?:([kmgtp])(i?b)?|b|bytes?)?", _text(value))
    if not found:
        comma = ": a comma could mark thousands or decimals" if "," in str(value) else ""
        raise ValueError(f"{value!r} is not a size{comma}; write it like 4k, 256MiB or 1.6TB")
    power = " kmgtp".index(found[2] or " ")
    return int(Fraction(found[1]) * (1000 if found[3] == "b" else 1024) ** power)


def seconds(value: object) -> float:
    """Read a duration. A bare number is in seconds."""
    text = _text(value)
    if re.fullmatch(_NUMBER, text):
        return float(text)
    part = rf"{_NUMBER}\s*([a-z]+)\s*"
    parts = re.findall(part, text)
    if not re.fullmatch(f"(?:{part})+", text) or any(unit not in _SECONDS for _, unit in parts):
        raise ValueError(f"{value!r} is not a duration; write it like 500ms, 60s, 90min or 1h30m")
    return float(sum(Fraction(number) * _SECONDS[unit] for number, unit in parts))


def percent(value: object) -> float:
    found = re.fullmatch(rf"{_NUMBER}\s*(%?)", _text(value))
    if not found:
        raise ValueError(f"{value!r} is not a percentage; write it like 36%")
    number = float(found[1])
    if not found[2] and 0 < number < 1:
        raise ValueError(f"{value!r} could mean {number * 100:g}% or {number:g}%; write one of those")
    return number


def iops(value: object) -> float:
    found = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([km]?)\s*(?:iops)?", str(value).strip().lower())
    if not found:
        raise ValueError(f"{value!r} is not a number of IOPS; write it like 140000, 140k or 1.5M")
    return float(found[1]) * {"": 1, "k": 1e3, "m": 1e6}[found[2]]


def bandwidth(value: object) -> float:
    found = re.fullmatch(r"(.*[kKMGT]i?B)\s*/\s*s", str(value).strip())
    if not found:
        raise ValueError(f"{value!r} is not a bandwidth; write it like 3000MB/s or 2.8GiB/s")
    return size(found[1])


def celsius(value: object) -> float:
    found = re.fullmatch(rf"{_NUMBER}\s*°?\s*c?", _text(value))
    if not found:
        raise ValueError(f"{value!r} is not a temperature in degrees Celsius; write it like 70 or 70C")
    return float(found[1])


def _text(value: object) -> str:
    if isinstance(value, float) and math.isfinite(value):
        return f"{value:f}"
    return str(value).strip().lower()


Size = Annotated[int, BeforeValidator(size)]
Seconds = Annotated[float, BeforeValidator(seconds)]
Percent = Annotated[float, BeforeValidator(percent), PlainSerializer(lambda number: f"{number:.10g}%")]
