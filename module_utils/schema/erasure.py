"""How an erase is asked for, and what came of it."""

from __future__ import annotations

from dataclasses import dataclass, field

from .events import DriveState, SteadyStateResult
from .layout import Layout

NONE = "none"


@dataclass(frozen=True)
class Limits:
    """The longest that one erase or format may take, and the longest that its progress may stand still."""

    timeout_s: float = 4 * 3600
    stall_s: float = 1800


@dataclass(frozen=True)
class Preconditioning:
    """How a test prepares an erased drive.

    It fills it so many times, and then `writes` in one way for `least_s` or longer. The drive counts as saturated
    from `min_drive_writes` capacities on, or by the fast rule from `fast_drive_writes`.
    """

    fill_passes: int
    writes: dict[str, str]
    min_drive_writes: float
    fast_drive_writes: float | None
    least_s: float


@dataclass(frozen=True)
class Request:
    """An entry's own `erase` goes before `method`. With `whole`, a drive that was shrunk first grows again.

    With the method `none`, a drive is not erased if it was left saturated in the layout `keep`, and has had the
    `preconditioning` that the test would give it. Any other drive is erased.
    Whatever the method, a drive is not erased that is still as an earlier attempt `left` it in that layout.
    """

    method: str = "auto"
    require_purge: bool = False
    whole: bool = False
    limits: Limits = field(default_factory=Limits)
    keep: Layout | None = None
    preconditioning: Preconditioning | None = None
    left: DriveState | None = None


@dataclass(frozen=True)
class SaturatingTest:
    """The test that left a drive saturated at `time`, so that a later one may take it without an erase.

    `preconditioning` is what the drive has had since its last erase, after which its `unwritten_share` holds no data.
    """

    run: str
    workload: str
    saturation: SteadyStateResult | None = None
    time: float | None = None
    preconditioning: Preconditioning | None = None
    unwritten_share: float = 0.0


@dataclass(frozen=True)
class Erasure:
    """An erase that has been done.

    `purge` says whether the method returns the flash to its never-written state. All `markers` were gone.

    `done_on` is the host that prepared the drive, if that was another. With `erase: none`, `reused` is the test that
    left it saturated, or else `not_reused` says why it was erased. `rejected` has the methods that were tried first,
    each with what went wrong. A drive that `is_as_left` by an earlier attempt at its test was not erased either.
    """

    name: str
    path: str
    method: str
    purge: bool
    time: float | None = None
    duration_s: float | None = None
    capacity: int | None = None
    markers: int | None = None
    done_on: str | None = None
    reused: SaturatingTest | None = None
    not_reused: str | None = None
    rejected: list[str] | None = None
    is_as_left: bool = False
