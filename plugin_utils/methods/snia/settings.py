"""Comparing a test's settings with the specified ones, in words."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from pydantic import BaseModel

from ....module_utils.schema import display
from ..base import Method

_DURATIONS = (
    *("step", "round", "max_duration", "interval", "prewrite", "histogram", "histogram_prewrite"),
    *("sequential_duration", "random_duration"),
)
# With less of any of these, a test is shortened.
_LENGTHS = (
    *("step", "round", "prewrite", "histogram_prewrite", "sequential_duration", "random_duration"),
    *("max_rounds", "bursts", "passes"),
)
_WORDS: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys((*_DURATIONS, "idles"), lambda seconds: display.duration(seconds) if seconds else "none"),
    **dict.fromkeys(("block_size", "block_sizes"), display.size),
    **dict.fromkeys(("active_range", "read_pcts"), lambda share: f"{share:g}%"),
    "latency_limit": lambda seconds: f"{seconds * 1000:g} ms",
    "drive_writes": lambda amount: f"{amount:g}",
}
# The cache is judged by what the drive had. The minimum is for ssdlab's own verdict.
_NOT_COMPARED = (*Method.model_fields, "write_cache", "min_drive_writes")


def differences(given: Method, specified: Method) -> list[str]:
    return [
        f"`{path}` is {_words(key, value)}, not {_words(key, usual)}."
        for path, key, value, usual in _pairs(given, specified)
        if value != usual and not (key == "workloads" and given.method == "snia-dirth")
    ]


def is_shorter(given: Method, specified: Method) -> bool:
    return any(value < usual for _, key, value, usual in _pairs(given, specified) if key in _LENGTHS)


def _pairs(given: BaseModel, specified: BaseModel, prefix: str = "") -> Iterator[tuple[str, str, Any, Any]]:
    for key in type(given).model_fields:
        value, usual = getattr(given, key), getattr(specified, key)
        if key in _NOT_COMPARED:
            continue
        if isinstance(value, BaseModel):
            yield from _pairs(value, usual, f"{key}.")
        else:
            yield prefix + key, key, value, usual


def _words(key: str, value: object) -> str:
    say = _WORDS.get(key, str)
    return f"[{', '.join(map(say, value))}]" if isinstance(value, list) else say(value)
