"""Which drives and results belong together, and what differs between two results.

Gates, comparisons, trends, merged reports and findings all decide that here.
"""

from __future__ import annotations

import itertools
import json
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from enum import Enum, IntEnum, auto
from typing import TypeVar

from ..cautions import Code
from ..fio import syntax
from ..results.conditions import UNCONTROLLED, Conditions, Drive
from ..results.load import Load
from ..results.result import Result
from ..run import differences

T = TypeVar("T")

_SAME_CAPACITY = 0.01
# The parts of a load that an imported output can have, in words.
_TOLD_BY_FIO = {
    "access": "the access",
    "sizes": "the sizes",
    "read_pct": "the read share",
    "threads": "the threads",
    "queue_depth": "the depth",
    "options": "the options that change the load",
}


class Aspect(Enum):
    """What can differ between two results, with the clause that says so."""

    SETTINGS = "the test's settings differ"
    FILL = "only one of the two began with a fill"
    CAPACITY = "the capacity differs"
    SECTORS = "the sectors differ"
    WRITE_CACHE = "the write cache differs"
    POWER_STATE = "the power state differs"
    SYSTEM = "the operating system differs"
    ENGINE = "the engine differs"
    POLLING = "only one of the two polled"
    CPU_CONTROL = "the control of the CPUs differs"
    GIVEN_CPUS = "the number of the device's `cpus` differs"
    DRIVER = "the driver differs"
    ORIGIN = "the origin of the load differs"
    FILESYSTEM = "the file system differs"
    LOAD = "the load differs"
    TIMING = "an import has no response times, so set `latency: fio`"


# A smaller format may also need no fill.
OF_OVERPROVISIONING = (Aspect.CAPACITY, Aspect.FILL)


@dataclass(frozen=True)
class Difference:
    """`before` and `now` have the values of one aspect, by the names that messages give them."""

    aspect: Aspect
    before: dict[str, object]
    now: dict[str, object]

    def sentences(self, where: str = "") -> Iterator[str]:
        return differences.between(self.before, self.now, where)

    def describe(self) -> str:
        """Return the aspect and the first of its values that differs."""
        return ": ".join([self.aspect.value, *itertools.islice(self.sentences(), 1)])


def list_differences(before: Result, now: Result) -> list[Difference]:
    """Return all that keeps two results from being compared. What they were measured on is no such thing.

    What is not known of either is no difference, and `describe_unknowns` says what that is.
    """
    found = list_differences_of_conditions(
        before.conditions, now.conditions, is_one_model=before.drive.model == now.drive.model
    )
    if before.conditions.is_imported != now.conditions.is_imported:
        return found + _list_differences_from_import(before, now)
    if before.load == now.load:
        return found
    has_options = None not in (before.load.options, now.load.options)
    loads = [one.load for one in (before, now)]
    if before.drive.model_or_name != now.drive.model_or_name and _have_their_own_alignments(before, now):
        loads = [_without_alignment(load) for load in loads]
    old, new = (_describe_load(load, with_options=has_options) for load in loads)
    return found if old == new else [*found, Difference(Aspect.LOAD, old, new)]


def _have_their_own_alignments(*results: Result) -> bool:
    """Tell whether the drives' indirection units are all that made the alignments of these results differ."""
    return all(one.conditions.aligns_to_unit for one in results) and len({one.conditions.unit for one in results}) > 1


def _without_alignment(load: Load) -> Load:
    """A range is rounded to the unit as well. What the campaign asked of both is among the conditions."""
    return replace(load, align=None, range=None, jobs=tuple(map(_without_alignment, load.jobs)))


def _list_differences_from_import(before: Result, now: Result) -> list[Difference]:
    """ssdlab runs a job file with an engine of its own choice, which matters if only one of the two can queue I/Os."""
    imported = before if before.conditions.is_imported else now
    told = [name for name in _TOLD_BY_FIO if name not in _list_untold(imported.load)]
    is_buffered = Code.CACHED in imported.cautions
    loads = (replace(one.load, options=_told_options(one.load, is_buffered=is_buffered)) for one in (before, now))
    old, new = ({name: getattr(load, name) for name in told} for load in loads)
    found = [Difference(Aspect.LOAD, old, new)] if old != new else []
    if before.load.timing != now.load.timing:
        found.append(Difference(Aspect.TIMING, {"timing": before.load.timing}, {"timing": now.load.timing}))
    engines = [one.conditions.engine for one in (before, now)]
    can_queue = {engine not in syntax.SYNCHRONOUS_ENGINES for engine in engines if engine}
    if len(can_queue) > 1 and now.load.queue_depth != 1:
        found.append(Difference(Aspect.ENGINE, {"engine": engines[0]}, {"engine": engines[1]}))
    return found


def _told_options(load: Load, *, is_buffered: bool) -> tuple[str, ...]:
    """Return a load's options without those on files and delays, which an import has only as cautions."""
    untold = ("nrfiles=", "file_service_type=", "startdelay=", *(["buffered="] if is_buffered else []))
    return tuple(sorted({option for option in load.options or () if not option.startswith(untold)}))


def _list_untold(load: Load) -> list[str]:
    return [name for name in _TOLD_BY_FIO if getattr(load, name) is None or (name == "sizes" and not load.sizes)]


def describe_difference(before: Result, now: Result) -> str | None:
    """Say why two results are not comparable, or return None."""
    return next((one.describe() for one in list_differences(before, now)), None)


def describe_unknowns(before: Result, now: Result) -> str | None:
    """Say what could not be compared of an imported result and one that ssdlab measured, or return None."""
    if before.conditions.is_imported == now.conditions.is_imported:
        return None
    imported, own = (before, now) if before.conditions.is_imported else (now, before)
    untold = [_TOLD_BY_FIO[name] for name in _list_untold(imported.load)]
    unknown = ", ".join(["the drive's format", "its write cache", "the range", *untold])
    text = f"fio's output does not tell {unknown}, or how the drive was prepared, so those are not compared."
    may_have_another_engine = own.load.is_buffered and own.load.queue_depth == 1
    if (engine := imported.conditions.engine) and engine != own.conditions.engine and not may_have_another_engine:
        text += f" The import used the engine {engine}, and the run {own.conditions.engine}."
    return text


def list_differences_of_conditions(before: Conditions, now: Conditions, *, is_one_model: bool) -> list[Difference]:
    """A drive of another model is what it is, whatever its capacity and the cache that it comes with."""
    if before == now:
        return []

    def are_known(name: str) -> bool:
        return None not in (getattr(before, name), getattr(now, name))

    if before.is_imported != now.is_imported:
        is_other = are_known("system") and before.system != now.system
        return [Difference(Aspect.SYSTEM, {"system": before.system}, {"system": now.system})] if is_other else []
    is_resized = abs(before.capacity - now.capacity) > before.capacity * _SAME_CAPACITY
    is_one_uncontrolled = UNCONTROLLED in (before.cpu_control, now.cpu_control)
    compared = {
        Aspect.FILL: ["is_filled"],
        Aspect.CAPACITY: ["capacity"] if is_one_model and is_resized else [],
        Aspect.SECTORS: ["sector_size", "protection"],
        Aspect.WRITE_CACHE: ["write_cache" if is_one_model and are_known("write_cache") else "asked_write_cache"],
        Aspect.POWER_STATE: ["power_state"],
        Aspect.SYSTEM: ["system"],
        Aspect.ENGINE: ["engine"] if are_known("engine") else [],
        Aspect.POLLING: ["is_polled"],
        # Between hosts, it follows from their CPUs, which are what the results were measured on.
        Aspect.CPU_CONTROL: ["cpu_control"] if are_known("cpu_control") and is_one_uncontrolled else [],
        Aspect.GIVEN_CPUS: ["given_cpus"],
        Aspect.DRIVER: ["driver"],
        Aspect.ORIGIN: ["origin"],
        Aspect.FILESYSTEM: ["filesystem"],
    }
    found = [
        Difference(aspect, *({name: getattr(one, name) for name in names} for one in (before, now)))
        for aspect, names in compared.items()
    ]
    if (before.settings, before.workload) != (now.settings, now.workload):
        old, new = ({**json.loads(one.settings), "workload": json.loads(one.workload)} for one in (before, now))
        found.insert(0, Difference(Aspect.SETTINGS, old, new))
    return [one for one in found if one.before != one.now]


def _describe_load(load: Load, *, with_options: bool) -> dict[str, object]:
    """Options can make random access mixed, so where they were not recorded, neither is compared."""
    left_out = () if with_options else ("options", "access", "jobs")
    return {name: value for name, value in asdict(load).items() if name not in left_out}


def group_alike(items: Iterable[T], result_of: Callable[[T], Result], but_for: Collection[Aspect]) -> list[list[T]]:
    """Group the items whose results differ in nothing but these aspects."""
    groups: list[list[T]] = []
    for item in items:
        alike = (group for group in groups if differ_only_in(result_of(group[0]), result_of(item), but_for))
        if group := next(alike, None):
            group.append(item)
        else:
            groups.append([item])
    return groups


def differ_only_in(one: Result, other: Result, aspects: Collection[Aspect]) -> bool:
    if one.conditions is other.conditions and one.load is other.load:
        return True
    return all(difference.aspect in aspects for difference in list_differences(one, other))


class Likeness(IntEnum):
    """What a drive must have in common with an earlier one to be paired with it, from the most to the least."""

    IDENTITY = auto()
    MODEL_AND_PLACE = auto()
    NAME = auto()


def pair_drives(old: Sequence[Drive], new: Sequence[Drive], least: Likeness) -> dict[Drive, Drive]:
    """Return the earlier self of each new drive, or else the one that is most like it."""
    keys: list[tuple[Likeness, Callable[[Drive], Hashable]]] = [
        # Emulated and cheap drives can share a serial.
        (Likeness.IDENTITY, lambda one: (one.identity, one.host, one.name)),
        (Likeness.IDENTITY, lambda one: (one.identity, one.host)),
        (Likeness.IDENTITY, lambda one: one.identity),
        (Likeness.MODEL_AND_PLACE, lambda one: (one.host, one.name, one.model)),
        (Likeness.NAME, lambda one: (one.host, one.name)),
        (Likeness.NAME, lambda one: one.name),
    ]
    return _pair(old, new, [key for likeness, key in keys if likeness <= least])


def pair_runs(old: list[Drive], new: list[Drive], chosen: Mapping[Drive, list[Drive]]) -> dict[Drive, list[Drive]]:
    """Pair the drives of two runs, starting from those that were `chosen`."""
    if len(old) == len(new) == 1:
        return {new[0]: old}
    taken = {one for own in chosen.values() for one in own}
    free, waiting = [one for one in old if one not in taken], [one for one in new if one not in chosen]
    pairs = {drive: [one] for drive, one in pair_drives(free, waiting, Likeness.NAME).items()} | {**chosen}
    return {drive: pairs[drive] for drive in new if drive in pairs}


def pair_rivals(candidates: Iterable[Drive], rivals: Sequence[Drive]) -> dict[Drive, list[Drive]]:
    """Return for each candidate the rival on its own host, or else all of them."""
    return {drive: [one for one in rivals if one.host == drive.host] or list(rivals) for drive in candidates}


def pair_results(old: Sequence[Result], new: Sequence[Result]) -> dict[Result, Result]:
    """Return the earlier result for each new one of a drive. Of each side, give one result for each key.

    A result whose format, test, workload or job has another name now is known by what it is. Two imports are not,
    since their names are all that tell some of their loads apart.
    """

    def substance(one: Result) -> Hashable:
        return None if one.conditions.is_imported else (one.conditions, role_of(one), one.load)

    def task(one: Result) -> Hashable:
        """Drives that get one task from different items of a campaign come out with conditions of their own."""
        asked = (one.conditions.settings, one.conditions.workload, one.setup)
        return None if one.conditions.is_imported else (asked, role_of(one), one.load)

    pairs = _pair(
        old, new, [lambda one: (one.key, one.conditions), substance, lambda one: one.key, task], in_order=True
    )
    return pairs | _pair_with_imports(old, [one for one in new if one not in pairs])


def role_of(result: Result) -> Hashable:
    """Return the part that a result has in its test, whatever it is called."""
    return result.phase, result.position.is_one_of_several_jobs


def _pair_with_imports(old: Sequence[Result], new: Sequence[Result]) -> dict[Result, Result]:
    """Pair an imported result and one that ssdlab measured, where only one earlier result has the load."""
    by_origin: dict[bool, list[Result]] = defaultdict(list)
    for one in old:
        by_origin[one.conditions.is_imported].append(one)
    pairs = {}
    for now in new:
        others = (one for one in by_origin[not now.conditions.is_imported] if role_of(one) == role_of(now))
        alike = [one for one in others if differ_only_in(one, now, (Aspect.ENGINE, Aspect.SYSTEM, Aspect.TIMING))]
        if len(alike) == 1:
            pairs[now] = alike[0]
    return pairs


def _pair(
    old: Sequence[T], new: Sequence[T], keys: Iterable[Callable[[T], Hashable]], *, in_order: bool = False
) -> dict[T, T]:
    """Pair the items by each key in turn, where it leaves no doubt. A key of None pairs with nothing.

    With `in_order`, several that share a key pair one by one, if both sides have as many.
    """
    pairs: dict[T, T] = {}
    for key in keys:
        if len(pairs) == min(len(old), len(new)):
            break
        taken = set(pairs.values())
        sides: dict[Hashable, tuple[list[T], list[T]]] = defaultdict(lambda: ([], []))
        for one in (one for one in old if one not in taken):
            sides[key(one)][0].append(one)
        for one in (one for one in new if one not in pairs):
            sides[key(one)][1].append(one)
        sides.pop(None, None)
        for before, now in sides.values():
            if len(before) == len(now) and (in_order or len(now) == 1):
                pairs.update(zip(now, before, strict=True))
    return pairs
