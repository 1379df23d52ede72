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


_WORDS: dict[str, str] = {
    Code.HOST_CPU: "host CPU",
    Code.SERVERS_CACHE: "server's cache",
    Code.TOGETHER: "other devices under load",
    Code.NOT_ALL_TOGETHER: "other devices not always under load",
    Code.SYNCS_APART: "latency without syncs",
    Code.ANOTHER_ERASE: "erased another way",
    Code.PAUSE_BEFORE: "idle beforehand",
}
# What each code means, as a clause that can stand under a chart.
_CLAUSES: dict[str, str] = {
    Code.SHORTENED_METHOD: "not comparable with published reviews",
    Code.NOT_STEADY: "the load had not become steady",
    Code.NOT_SATURATED: "writes may yet become slower",
    Code.IMPORTED: "how the drive was prepared is unknown",
    Code.ROUNDED: "fio's text output rounds the figures",
    Code.SYNTHETIC_TRACE: "the trace was generated",
    Code.FILE_TARGET: "a file was tested, not a drive",
    Code.NOT_ERASED: "the drive was tested as it was found",
    Code.REUSED: "the drive was taken as an earlier test left it",
    Code.NO_PURGE: "the erase may have left flash written",
    Code.ANOTHER_ERASE: "the drive rejected the planned erase",
    Code.LOST_CAPACITY: "the drive did not take its whole size back",
    Code.SHARED_DRIVE: "the drive has other namespaces",
    Code.NOT_RESIZED: "the rest of the drive was only left unwritten",
    Code.TOGETHER: "other devices of the host were under load",
    Code.SERVERS_CACHE: "reads may have come from the server's memory",
    Code.SLOW_LINK: "the PCIe link ran below its best",
    Code.COMPRESSIBLE_DATA: "a drive that compresses looks faster",
    Code.REUSED_DATA: "a drive that deduplicates looks faster",
    Code.RATE_LIMIT: "fio limited the rate, so the drive may be faster",
    Code.CHANGED_LOAD: "fio ran with options that change the load",
    Code.THROTTLED: "the drive slowed down because of its temperature",
    Code.NULL_ENGINE: "no I/O reached the device",
    Code.UNKNOWN_STATE: "how the drive was last written is unknown",
    Code.LOW_DEPTH: "fewer I/Os were in flight than were asked for",
    Code.HOST_CPU: "the host may have been the limit",
    Code.UNWRITTEN_READS: "reads of unwritten blocks do not reach the flash",
    Code.PAUSE_BEFORE: "the drive had an unplanned rest before the step",
    Code.NOT_IN_STEP: "the generators may have started at different times",
    Code.REPLAY_TIMING: "the replay was very short, or fell behind",
    Code.CACHED: "the I/O may have come from the page cache",
    Code.WRONG_LABEL: "the counted I/O does not fit the step's label",
    Code.NOT_ALL_TOGETHER: "some other devices were not under load throughout",
    Code.SYNCS_APART: "the latency of the writes leaves out that of their syncs",
    Code.FELL_BEHIND: "the offered rate was not reached, and latency leaves out the wait",
    Code.UNWRITTEN_TRIMS: "trims of unwritten blocks free nothing",
    Code.SEE_NOTES: "the table of steps has a remark",
}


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


def explained(code: str) -> str:
    """Return the words for a code, with their meaning."""
    return f"{words([code])[0]} ({clause(code)})"


def clause(code: str) -> str:
    return _CLAUSES.get(code, "a later version of ssdlab explains it")


def words(codes: Iterable[str]) -> list[str]:
    """Return a few words for each different code, short enough to stand beside a number."""
    return [_WORDS.get(code, code.replace("_", " ")) for code in dict.fromkeys(codes)]
