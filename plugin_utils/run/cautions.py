"""The reasons for which a figure may not be what it seems. Each has a code, which is stored beside its sentence."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Flag, StrEnum, auto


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


class Figure(Flag):
    """The figures that a caution can bear on. `SPEED` is IOPS and bandwidth."""

    NONE = 0
    SPEED = auto()
    LATENCY = auto()
    ALL = SPEED | LATENCY


class Effect(Flag):
    """Whether a drive may look better than it is, or worse. A caution that does neither only describes the test."""

    DESCRIBES = 0
    FLATTERS = auto()
    UNDERSTATES = auto()
    EITHER = FLATTERS | UNDERSTATES


@dataclass(frozen=True)
class Kind:
    """What a code means.

    - `words` are short enough to stand beside a number, and the `clause` can stand under a chart.
    - The drive may look better than it is in the figures that the caution `flatters`, and worse in those that it
      `understates`. So a latency that is understated is too long.
    - If it `disqualifies`, the figures describe something other than a drive under the published method.
    - If it `needs_writes`, it does not apply to a load that only reads.
    """

    words: str
    clause: str
    flatters: Figure = Figure.NONE
    understates: Figure = Figure.NONE
    disqualifies: bool = False
    needs_writes: bool = False

    @property
    def figures(self) -> Figure:
        return self.flatters | self.understates

    @property
    def effect(self) -> Effect:
        return self.effect_on(Figure.ALL)

    def effect_on(self, figures: Figure) -> Effect:
        better = Effect.FLATTERS if figures & self.flatters else Effect.DESCRIBES
        worse = Effect.UNDERSTATES if figures & self.understates else Effect.DESCRIBES
        return better | worse


REGISTRY: dict[Code, Kind] = {
    Code.SHORTENED_METHOD: Kind("shortened method", "not comparable with published reviews", disqualifies=True),
    Code.NOT_STEADY: Kind("not steady", "the load had not become steady", flatters=Figure.ALL, understates=Figure.ALL),
    Code.NOT_SATURATED: Kind("not saturated", "writes may yet become slower", flatters=Figure.ALL, needs_writes=True),
    # Whoever ran fio chose the drive's state, as a campaign does that leaves out the erase.
    Code.IMPORTED: Kind("imported", "how the drive was prepared is unknown"),
    Code.ROUNDED: Kind("rounded", "fio's text output rounds the figures"),
    Code.SYNTHETIC_TRACE: Kind("synthetic trace", "the trace was generated"),
    Code.FILE_TARGET: Kind("file target", "a file was tested, not a drive", disqualifies=True),
    # Whatever the erase did, the drive's saturation is judged by itself, and unwritten reads are counted.
    Code.NOT_ERASED: Kind("not erased", "the drive was tested as it was found"),
    Code.REUSED: Kind("reused", "the drive was taken as an earlier test left it"),
    Code.NO_PURGE: Kind("no purge", "the erase may have left flash written"),
    Code.ANOTHER_ERASE: Kind("erased another way", "the drive rejected the planned erase"),
    # What the drive did not take back is spare flash.
    Code.LOST_CAPACITY: Kind("lost capacity", "the drive did not take its whole size back", flatters=Figure.ALL),
    Code.SHARED_DRIVE: Kind(
        "shared drive", "the drive has other namespaces", flatters=Figure.ALL, understates=Figure.ALL
    ),
    Code.NOT_RESIZED: Kind("not resized", "the rest of the drive was only left unwritten"),
    Code.TOGETHER: Kind(
        "other devices under load", "other devices of the host were under load", understates=Figure.ALL
    ),
    Code.SERVERS_CACHE: Kind("server's cache", "reads may have come from the server's memory", flatters=Figure.ALL),
    Code.SLOW_LINK: Kind("slow link", "the PCIe link ran below its best", understates=Figure.ALL),
    Code.COMPRESSIBLE_DATA: Kind("compressible data", "a drive that compresses looks faster", flatters=Figure.ALL),
    Code.REUSED_DATA: Kind("reused data", "a drive that deduplicates looks faster", flatters=Figure.ALL),
    # A lighter load has less speed, and shorter queues.
    Code.RATE_LIMIT: Kind(
        "rate limit",
        "fio limited the rate, so the drive may be faster",
        flatters=Figure.LATENCY,
        understates=Figure.SPEED,
    ),
    Code.CHANGED_LOAD: Kind("changed load", "fio ran with options that change the load"),
    Code.THROTTLED: Kind("throttled", "the drive slowed down because of its temperature", understates=Figure.ALL),
    Code.NULL_ENGINE: Kind("null engine", "no I/O reached the device", flatters=Figure.ALL, disqualifies=True),
    # Nothing can tell whether the reads were of unwritten blocks.
    Code.UNKNOWN_STATE: Kind("unknown state", "how the drive was last written is unknown", flatters=Figure.ALL),
    Code.LOW_DEPTH: Kind(
        "low depth", "fewer I/Os were in flight than were asked for", flatters=Figure.LATENCY, understates=Figure.SPEED
    ),
    Code.HOST_CPU: Kind("host CPU", "the host may have been the limit", understates=Figure.ALL),
    Code.UNWRITTEN_READS: Kind(
        "unwritten reads", "reads of unwritten blocks do not reach the flash", flatters=Figure.ALL
    ),
    Code.PAUSE_BEFORE: Kind("idle beforehand", "the drive had an unplanned rest before the step", flatters=Figure.ALL),
    # For a while, some generators had the volume to themselves.
    Code.NOT_IN_STEP: Kind("not in step", "the generators may have started at different times", flatters=Figure.ALL),
    Code.REPLAY_TIMING: Kind("replay timing", "the replay was very short, or fell behind", flatters=Figure.ALL),
    Code.CACHED: Kind("cached", "the I/O may have come from the page cache", flatters=Figure.ALL),
    Code.WRONG_LABEL: Kind(
        "wrong label", "the counted I/O does not fit the step's label", flatters=Figure.ALL, understates=Figure.ALL
    ),
    Code.NOT_ALL_TOGETHER: Kind(
        "other devices not always under load", "some other devices were not under load throughout", flatters=Figure.ALL
    ),
    Code.SYNCS_APART: Kind(
        "latency without syncs", "the latency of the writes leaves out that of their syncs", flatters=Figure.LATENCY
    ),
    Code.FELL_BEHIND: Kind(
        "fell behind", "the offered rate was not reached, and latency leaves out the wait", flatters=Figure.LATENCY
    ),
    Code.UNWRITTEN_TRIMS: Kind("unwritten trims", "trims of unwritten blocks free nothing", flatters=Figure.ALL),
    Code.SEE_NOTES: Kind("see notes", "the table of steps has a remark"),
}


def kind_of(code: str) -> Kind:
    """Return what a stored code means. One of a later version may bear on any figure, in either direction."""
    if code in REGISTRY:
        return REGISTRY[Code(code)]
    return Kind(code.replace("_", " "), "a later version of ssdlab explains it", Figure.ALL, Figure.ALL)


@dataclass(frozen=True)
class Caution:
    code: Code
    text: str


@dataclass(frozen=True)
class Note:
    """All that is noted of one row, as its `text` and as the `codes` of its cautions."""

    text: str
    codes: list[str]


def note(remarks: list[str], cautions: list[Caution]) -> Note:
    """Return all that is noted of a row. The `remarks` have no code, since they are fio's words or a reason."""
    codes = [one.code.value for one in cautions] or ([Code.SEE_NOTES.value] if remarks else [])
    return Note("; ".join([*remarks, *(one.text for one in cautions)]), list(dict.fromkeys(codes)))


def explain(code: str) -> str:
    """Return the words for a code, with their meaning."""
    return f"{kind_of(code).words} ({clause(code)})"


def clause(code: str) -> str:
    return kind_of(code).clause


def words(codes: Iterable[str]) -> list[str]:
    """Return a few words for each different code, short enough to stand beside a number."""
    return [kind_of(code).words for code in dict.fromkeys(codes)]
