"""Which drives and results belong together, and what differs between two results.

Gates, comparisons, trends, merged reports and findings all decide that here.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from enum import Enum
from typing import TypeVar

from ..methods.base import IMPORTED
from ..results.conditions import Conditions, Drive
from ..results.load import Load
from ..results.result import Result
from ..run import differences

T = TypeVar("T")

_SAME_CAPACITY = 0.01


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
    DRIVER = "the driver differs"
    ORIGIN = "the origin of the load differs"
    LOAD = "the load differs"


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


def list_differences(before: Result, now: Result) -> list[Difference]:
    """Return all that keeps two results from being compared. What they were measured on is no such thing."""
    found = list_differences_of_conditions(
        before.conditions, now.conditions, is_one_model=before.drive.model == now.drive.model
    )
    if before.load == now.load:
        return found
    has_options = None not in (before.load.options, now.load.options)
    old, new = (_describe_load(one.load, with_options=has_options) for one in (before, now))
    return found if old == new else [*found, Difference(Aspect.LOAD, old, new)]


def list_differences_of_conditions(before: Conditions, now: Conditions, *, is_one_model: bool) -> list[Difference]:
    """A drive of another model is what it is, whatever its capacity and the cache that it comes with."""
    if before == now:
        return []

    def are_known(name: str) -> bool:
        return None not in (getattr(before, name), getattr(now, name))

    is_resized = abs(before.capacity - now.capacity) > before.capacity * _SAME_CAPACITY
    compared = {
        Aspect.FILL: ["is_filled"],
        Aspect.CAPACITY: ["capacity"] if is_one_model and is_resized else [],
        Aspect.SECTORS: ["sector_size", "protection"],
        Aspect.WRITE_CACHE: ["write_cache" if is_one_model and are_known("write_cache") else "asked_write_cache"],
        Aspect.POWER_STATE: ["power_state"],
        Aspect.SYSTEM: ["system"],
        Aspect.ENGINE: ["engine"] if are_known("engine") else [],
        Aspect.DRIVER: ["driver"],
        Aspect.ORIGIN: ["origin"],
    }
    found = [
        Difference(aspect, *({name: getattr(one, name) for name in names} for one in (before, now)))
        for aspect, names in compared.items()
    ]
    if before.settings != now.settings:
        found.insert(0, Difference(Aspect.SETTINGS, json.loads(before.settings), json.loads(now.settings)))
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
    return all(difference.aspect in aspects for difference in list_differences(one, other))


def pair_drives(old: Sequence[Drive], new: Sequence[Drive], *, by_name_alone: bool) -> dict[Drive, Drive]:
    """Return the earlier self of each new drive, or else the one of its model that had its place.

    With `by_name_alone`, any drive of its name will do after that.
    """
    keys: list[Callable[[Drive], Hashable]] = [
        # Emulated and cheap drives can share a serial.
        lambda one: (one.identity, one.host, one.name),
        lambda one: (one.identity, one.host),
        lambda one: one.identity,
        lambda one: (one.host, one.name, one.model),
    ]
    if by_name_alone:
        keys += [lambda one: (one.host, one.name), lambda one: one.name]
    return _pair(old, new, keys)


def pair_results(old: Sequence[Result], new: Sequence[Result]) -> dict[Result, Result]:
    """Return the earlier result for each new one of a drive. Of each side, give one result for each key.

    A result whose format, test, workload or job has another name now is known by what it is. Only an import is not,
    since its names are all that tell some of its loads apart.
    """

    def substance(one: Result) -> Hashable:
        is_known = one.test.method != IMPORTED
        return (one.conditions, one.phase, one.load, one.position.is_one_of_several_jobs) if is_known else None

    return _pair(old, new, [lambda one: one.key, substance], in_order=True)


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
