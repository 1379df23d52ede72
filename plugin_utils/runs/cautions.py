"""The reasons for which a figure may not be what it seems. Each has a code, which is stored beside its sentence."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum, auto


class Code(StrEnum):
    # These are about a whole test.
    SHORTENED_METHOD = auto()
    NOT_STEADY = auto()
    NOT_SATURATED = auto()
    IMPORTED = auto()
    ROUNDED = auto()
    SYNTHETIC_TRACE = auto()
    FILE_TARGET = auto()
    NOT_ERASED = auto()
    REUSED = auto()
    NO_PURGE = auto()
    ANOTHER_ERASE = auto()
    LOST_CAPACITY = auto()
    SHARED_DRIVE = auto()
    NOT_RESIZED = auto()
    TOGETHER = auto()
    SERVERS_CACHE = auto()
    SLOW_LINK = auto()
    COMPRESSIBLE_DATA = auto()
    REUSED_DATA = auto()
    RATE_LIMIT = auto()
    CHANGED_LOAD = auto()
    THROTTLED = auto()
    NULL_ENGINE = auto()
    UNKNOWN_STATE = auto()
    # These are about one step.
    LOW_DEPTH = auto()
    HOST_CPU = auto()
    UNWRITTEN_READS = auto()
    PAUSE_BEFORE = auto()
    NOT_IN_STEP = auto()
    REPLAY_TIMING = auto()
    CACHED = auto()
    WRONG_LABEL = auto()
    NOT_ALL_TOGETHER = auto()
    SYNCS_APART = auto()
    FELL_BEHIND = auto()
    UNWRITTEN_TRIMS = auto()
    SEE_NOTES = auto()


_WORDS: dict[str, str] = {Code.HOST_CPU: "host CPU", Code.SERVERS_CACHE: "server's cache"}


@dataclass(frozen=True)
class Caution:
    code: Code
    text: str


@dataclass(frozen=True)
class Note:
    """All that is noted of one row, as its `text` and as the `codes` of its cautions."""

    text: str
    codes: list[str]


def columns(remarks: list[str], cautions: list[Caution]) -> dict[str, str | None]:
    """Return a row's `notes` and `cautions`. The `remarks` have no code, since they are fio's words or a reason."""
    codes = [one.code for one in cautions] or ([Code.SEE_NOTES] if remarks else [])
    return {
        "notes": "; ".join([*remarks, *(one.text for one in cautions)]) or None,
        "cautions": " ".join(dict.fromkeys(codes)) or None,
    }


def words(codes: Iterable[str]) -> list[str]:
    """Return a few words for each different code, short enough to stand beside a number."""
    return [_WORDS.get(code, code.replace("_", " ")) for code in dict.fromkeys(codes)]
