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
    FILE_SYSTEM = auto()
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
    FAULTY_DRIVE = auto()
    # These are about one step.
    LOW_DEPTH = auto()
    HOST_CPU = auto()
    LINK_LIMIT = auto()
    PCIE_ERRORS = auto()
    UNWRITTEN_READS = auto()
    PAUSE_BEFORE = auto()
    NOT_IN_STEP = auto()
    REPLAY_TIMING = auto()
    CACHED = auto()
    BUFFERED_WRITES = auto()
    WRONG_LABEL = auto()
    NOT_ALL_TOGETHER = auto()
    SYNCS_APART = auto()
    FELL_BEHIND = auto()
    IN_GROUPS = auto()
    NO_RESPONSE_TIME = auto()
    FIO_LATENCY = auto()
    CLOCK_SET = auto()
    UNWRITTEN_TRIMS = auto()
    NOT_JUDGED = auto()
    IMPRECISE = auto()
    RESUMED = auto()
    SEE_NOTES = auto()
    # This one is about a comparison, and is in no table.
    OTHER_RATE = auto()


class Figure(Flag):
    """What a caution can bear on.

    `SPEED` is IOPS and bandwidth, `WEAR` is write amplification, and `STEADINESS` is the verdict on steady state.
    """

    NONE = 0
    SPEED = auto()
    LATENCY = auto()
    CONSISTENCY = auto()
    STALL = auto()
    WEAR = auto()
    STEADINESS = auto()


_NONE, _SPEED, _LATENCY = Figure.NONE, Figure.SPEED, Figure.LATENCY
_EVENNESS = Figure.CONSISTENCY | Figure.STALL
_PERFORMANCE = _SPEED | _LATENCY | _EVENNESS
# All that depends on how much the drive's garbage collection has to do.
_OF_THE_FLASH = _PERFORMANCE | Figure.WEAR
_OF_A_DISTURBANCE = _PERFORMANCE | Figure.STEADINESS
_ALL = ~Figure.NONE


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
      `understates`. So a latency that is understated is too long. Gates follow these, so they have no default.
    - If it `disqualifies`, the figures describe something other than a drive under the published method.
    - If it `needs_writes`, it does not apply to a load that only reads.
    - If it `cancels`, two results that both have it can be compared as if neither had. That is true of a state, and
      not of a part that is missing from the figure, which may be of any size.
    """

    words: str
    clause: str
    flatters: Figure
    understates: Figure
    disqualifies: bool = False
    needs_writes: bool = False
    cancels: bool = True

    def effect_on(self, figure: Figure) -> Effect:
        better = Effect.FLATTERS if figure & self.flatters else Effect.DESCRIBES
        worse = Effect.UNDERSTATES if figure & self.understates else Effect.DESCRIBES
        return better | worse


# After the words and the clause, each entry has what it flatters, and then what it understates.
REGISTRY: dict[Code, Kind] = {
    Code.SHORTENED_METHOD: Kind(
        "shortened method", "not comparable with published reviews", _NONE, _NONE, disqualifies=True
    ),
    # A stall that was seen has happened, whatever level the drive was on its way to.
    Code.NOT_STEADY: Kind("not steady", "the load had not become steady", _OF_THE_FLASH, _OF_THE_FLASH & ~Figure.STALL),
    Code.NOT_SATURATED: Kind("not saturated", "writes may yet become slower", _OF_THE_FLASH, _NONE, needs_writes=True),
    # Whoever ran fio chose the drive's state, as a campaign does that leaves out the erase.
    Code.IMPORTED: Kind("imported", "how the drive was prepared is unknown", _NONE, _NONE),
    Code.ROUNDED: Kind("rounded", "fio's text output rounds the figures", _NONE, _NONE),
    Code.SYNTHETIC_TRACE: Kind("synthetic trace", "the trace was generated", _NONE, _NONE),
    Code.FILE_TARGET: Kind("file target", "a file was tested, not a drive", _NONE, _NONE, disqualifies=True),
    Code.FILE_SYSTEM: Kind("file system", "the drive was tested through a file system", _NONE, _NONE),
    # Whatever the erase did, the drive's saturation is judged by itself, and unwritten reads are counted.
    Code.NOT_ERASED: Kind("not erased", "the drive was tested as it was found", _NONE, _NONE),
    Code.REUSED: Kind("reused", "the drive was taken as an earlier test left it", _NONE, _NONE),
    Code.NO_PURGE: Kind("no purge", "the erase may have left flash written", _NONE, _NONE),
    Code.ANOTHER_ERASE: Kind("erased another way", "the drive rejected the planned erase", _NONE, _NONE),
    # What the drive did not take back is spare flash.
    Code.LOST_CAPACITY: Kind("lost capacity", "the drive did not take its whole size back", _OF_THE_FLASH, _NONE),
    Code.SHARED_DRIVE: Kind("shared drive", "the drive has other namespaces", _OF_THE_FLASH, _ALL),
    Code.NOT_RESIZED: Kind("not resized", "the rest of the drive was only left unwritten", _NONE, _NONE),
    Code.TOGETHER: Kind(
        "other devices under load", "other devices of the host were under load", _NONE, _OF_A_DISTURBANCE
    ),
    Code.SERVERS_CACHE: Kind("server's cache", "reads may have come from the server's memory", _PERFORMANCE, _NONE),
    Code.SLOW_LINK: Kind("slow link", "the PCIe path ran below the drive's best", _NONE, _SPEED | _LATENCY),
    Code.COMPRESSIBLE_DATA: Kind("compressible data", "a drive that compresses looks faster", _OF_THE_FLASH, _NONE),
    Code.REUSED_DATA: Kind("reused data", "a drive that deduplicates looks faster", _OF_THE_FLASH, _NONE),
    # The limit is part of the load that was asked for, and the latency is that load's own.
    Code.RATE_LIMIT: Kind("rate limit", "fio limited the rate, so the drive may be faster", _NONE, _SPEED),
    Code.CHANGED_LOAD: Kind("changed load", "fio ran with options that change the load", _NONE, _NONE),
    Code.THROTTLED: Kind("throttled", "the drive slowed down because of its temperature", _NONE, _OF_A_DISTURBANCE),
    Code.NULL_ENGINE: Kind("null engine", "no I/O reached the device", _ALL, _NONE, disqualifies=True, cancels=False),
    # Nothing can tell whether the reads were of unwritten blocks.
    Code.UNKNOWN_STATE: Kind("unknown state", "how the drive was last written is unknown", _PERFORMANCE, _NONE),
    # A drive that drops its writes is the faster for it.
    Code.FAULTY_DRIVE: Kind(
        "faulty drive", "the drive did not keep its data, or had media errors", _ALL, _NONE, cancels=False
    ),
    # A lighter load has less speed, and shorter queues.
    Code.LOW_DEPTH: Kind("low depth", "fewer I/Os were in flight than were asked for", _LATENCY | _EVENNESS, _SPEED),
    Code.HOST_CPU: Kind("host CPU", "the host may have been the limit", _NONE, _PERFORMANCE),
    Code.LINK_LIMIT: Kind("link limit", "a PCIe link may have been the limit", _NONE, _SPEED | _LATENCY),
    # A packet is sent again within microseconds, and an error that is not corrected fails the step.
    Code.PCIE_ERRORS: Kind("PCIe errors", "the PCIe path reported errors", _NONE, _NONE),
    Code.UNWRITTEN_READS: Kind(
        "unwritten reads", "reads of unwritten blocks do not reach the flash", _PERFORMANCE, _NONE
    ),
    # A rest lets the drive collect garbage ahead of the writes.
    Code.PAUSE_BEFORE: Kind(
        "idle beforehand", "the drive had an unplanned rest before the step", _PERFORMANCE, _NONE, needs_writes=True
    ),
    # For a while, some generators had the volume to themselves.
    Code.NOT_IN_STEP: Kind("not in step", "the generators may have started at different times", _PERFORMANCE, _NONE),
    Code.REPLAY_TIMING: Kind("replay timing", "the replay was very short, or fell behind", _PERFORMANCE, _NONE),
    Code.CACHED: Kind("cached", "the I/O may have come from the page cache", _PERFORMANCE, _NONE),
    # The last sync is timed, so the speed is the drive's.
    Code.BUFFERED_WRITES: Kind(
        "buffered writes",
        "the latency of the writes is that of the page cache",
        _LATENCY | _EVENNESS,
        _NONE,
        cancels=False,
    ),
    Code.WRONG_LABEL: Kind("wrong label", "the counted I/O does not fit the step's label", _PERFORMANCE, _PERFORMANCE),
    Code.NOT_ALL_TOGETHER: Kind(
        "other devices not always under load", "some other devices were not under load throughout", _PERFORMANCE, _NONE
    ),
    Code.SYNCS_APART: Kind(
        "latency without syncs",
        "the latency of the writes leaves out that of their syncs",
        _LATENCY,
        _NONE,
        cancels=False,
    ),
    Code.FELL_BEHIND: Kind(
        "fell behind",
        "the offered rate was not reached, so the waits at that rate would keep growing",
        _LATENCY,
        _NONE,
        cancels=False,
    ),
    # The I/Os of a group wait for each other, and a stall between two groups is not seen.
    Code.IN_GROUPS: Kind(
        "arrivals in groups",
        "all threads sent their I/Os at the same few moments; use fewer, or `arrival: poisson`",
        _LATENCY | _EVENNESS,
        _LATENCY,
        cancels=False,
    ),
    Code.NO_RESPONSE_TIME: Kind(
        "no response time", "latency leaves out the I/Os that a stall held up", _LATENCY, _NONE, cancels=False
    ),
    # A method whose targets were set in fio's latency is judged in it.
    Code.FIO_LATENCY: Kind(
        "fio's latency", "latency counts from issue, and not from when an I/O was due", _NONE, _NONE
    ),
    Code.CLOCK_SET: Kind(
        "clock set", "the host's clock was set while fio timed the step", _PERFORMANCE, _PERFORMANCE, cancels=False
    ),
    Code.UNWRITTEN_TRIMS: Kind("unwritten trims", "trims of unwritten blocks free nothing", _PERFORMANCE, _NONE),
    Code.NOT_JUDGED: Kind(
        "not judged", "nothing shows that the drive had settled under these writes", _ALL, _NONE, needs_writes=True
    ),
    # Gates allow for the error of the speed, and a step that cannot tell it is also not steady. Percentiles have none.
    Code.IMPRECISE: Kind("imprecise", "the step ended before it was as precise as was asked", _LATENCY, _LATENCY),
    # Whether the drive came back to its state is judged by itself.
    Code.RESUMED: Kind("resumed", "a later attempt measured it, after another preparation", _NONE, _NONE),
    Code.SEE_NOTES: Kind("see notes", "the table of steps has a remark", _NONE, _NONE),
    Code.OTHER_RATE: Kind(
        "other rate",
        "the same share of another peak is another load",
        _LATENCY | _EVENNESS,
        _LATENCY | _EVENNESS,
        cancels=False,
    ),
}


_AGAIN = "Measure it again"
# What takes away each caution that can leave a gate in doubt.
REMEDIES: dict[str, str] = {
    Code.NOT_STEADY: "Raise `max_duration` in `precondition` or `settle`, or else `step.max`",
    Code.NOT_SATURATED: "Precondition the drive until it is saturated, with a `max_duration` that allows that",
    Code.LOST_CAPACITY: "Give the drive its factory capacity back, and measure it again",
    Code.SHARED_DRIVE: "Measure the drive with a single namespace",
    Code.TOGETHER: "Measure the drive alone, without `together`",
    Code.SERVERS_CACHE: "Measure it from a server that does not cache reads",
    Code.SLOW_LINK: "Move the drive to a slot with its full speed and width",
    **dict.fromkeys((Code.COMPRESSIBLE_DATA, Code.REUSED_DATA), "Measure it with `data: random`"),
    Code.RATE_LIMIT: "Measure it without the limit on its rate",
    Code.THROTTLED: "Cool the drive better, and measure it again",
    Code.NULL_ENGINE: "Measure it with an engine that does I/O",
    Code.UNKNOWN_STATE: "Measure a drive that may be erased and filled",
    Code.FAULTY_DRIVE: "Measure a drive that keeps its data",
    **dict.fromkeys((Code.LOW_DEPTH, Code.HOST_CPU), "Give the load more threads and CPUs, or use a faster host"),
    Code.LINK_LIMIT: "Move the drive to a faster link, or test fewer drives behind that one",
    Code.UNWRITTEN_READS: "Fill the drive before it is read, with `fill: true`",
    Code.PAUSE_BEFORE: f"{_AGAIN} on a host that has nothing else to do",
    Code.NOT_IN_STEP: f"{_AGAIN}, with generators that have nothing else to do",
    Code.REPLAY_TIMING: "Replay a longer trace, or with more threads",
    Code.CACHED: "Measure it with direct I/O, or on more data than the host's memory holds",
    Code.BUFFERED_WRITES: "Give the load a `sync`, and gate the latency of its syncs",
    Code.WRONG_LABEL: "Read the step's note, and change the load that fio did not follow",
    Code.NOT_ALL_TOGETHER: f"{_AGAIN}, with all of the drives under load",
    Code.SYNCS_APART: "Gate the latency of the syncs, such as `sync_p99`",
    Code.FELL_BEHIND: "Measure it at a rate that the drive can keep, or gate its IOPS",
    Code.IN_GROUPS: "Measure it with `arrival: poisson`, or with fewer threads",
    Code.NO_RESPONSE_TIME: "Read the step's note on why it has no response time, and measure it where it can",
    Code.CLOCK_SET: f"{_AGAIN}, on a host whose clock is not set meanwhile",
    Code.UNWRITTEN_TRIMS: "Fill the drive before it is trimmed, or trim less",
    Code.NOT_JUDGED: "Let the load settle, and measure it before any that trims",
    Code.IMPRECISE: "Raise `step.max`, or ask for less `precision`",
    Code.OTHER_RATE: "Compare them at one rate in IOPS, and not at a share of each peak",
}


def kind_of(code: str) -> Kind:
    """Return what a stored code means. One of a later version may bear on any figure, in either direction."""
    if code in REGISTRY:
        return REGISTRY[Code(code)]
    return Kind(code.replace("_", " "), "a later version of ssdlab explains it", _ALL, _ALL, cancels=False)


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
