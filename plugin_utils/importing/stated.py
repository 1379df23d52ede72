"""What the user states about files that do not say it themselves."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum, auto


class Order(StrEnum):
    """Whether the jobs of a run ran at the same time, or one after another."""

    TOGETHER = auto()
    APART = auto()


class LogLines(StrEnum):
    """Whether a line of a log is one I/O, the mean of a window, or the longest latency of a window."""

    IO = auto()
    MEAN = auto()
    MAX = auto()


@dataclass(frozen=True)
class Stated:
    """The options --device, --format, --jobs, --log-lines and --log-unit. The last is in nanoseconds."""

    device: str | None = None
    format_name: str | None = None
    order: Order | None = None
    log_lines: LogLines | None = None
    log_unit_ns: int | None = None
