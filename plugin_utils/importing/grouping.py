"""Sorting imported steps into tests. Steps are repeats of each other only if all that shapes their load is equal."""

from __future__ import annotations

from collections import Counter, defaultdict
from pathlib import PureWindowsPath
from typing import NamedTuple

from .labels import UNKNOWN
from .steps import Step

_LONGEST_NAME = 100


class Place(NamedTuple):
    """The test that a step belongs to."""

    host: str
    device: str
    workload: str
    repeat: int


def by_test(steps: list[Step], device: str | None) -> dict[Place, list[Step]]:
    """Return the tests in the order of their names, each with its steps from the lightest load on."""
    steps = sorted(steps, key=lambda step: step.time or 0)
    devices = _device_names(steps)
    telling = _telling_options(steps, device)
    names = _Names()
    seen: Counter[object] = Counter()
    tests: dict[Place, list[Step]] = defaultdict(list)
    for step in steps:
        where = (_name(step.host), device or devices[step.targets])
        variant = tuple((option, (step.settings or {}).get(option)) for option in telling[step.workload])
        key: tuple[object, ...] = (step.workload, variant)
        words = [step.workload, *(f"{option}={value}" for option, value in variant if value is not None)]
        seen[load := (where, key, _depth(step), step.settings is None)] += 1
        repeat = seen[load]
        taken = seen[where, key, _depth(step), step.settings is not None]
        # Where fio does not list a step's options, nothing shows that it repeats another.
        if step.settings is None and (repeat > 1 or taken):
            key, words, repeat = (*key, repeat), [*words, f"from {step.source.name}"], 1
        elif step.settings is not None and taken:
            key, words = (*key, "listed"), [*words, "with its options"]
        tests[Place(*where, names.of(key, ", ".join(words)), repeat)].append(step)
    return {place: sorted(tests[place], key=_depth) for place in sorted(tests)}


def _depth(step: Step) -> tuple[int, int]:
    return int(str(step.row.get("threads") or 0)), int(str(step.row.get("queue_depth") or 0))


def _telling_options(steps: list[Step], device: str | None) -> dict[str, list[str]]:
    """Return for each workload the options in which steps differ that have the same device, threads and depth."""
    firsts: dict[object, dict[str, str]] = {}
    telling: dict[str, set[str]] = {step.workload: set() for step in steps}
    for step in steps:
        if step.settings is not None:
            first = firsts.setdefault((step.host, device or step.targets, step.workload, _depth(step)), step.settings)
            telling[step.workload] |= {option for option, _ in first.items() ^ step.settings.items()}
    return {workload: sorted(options) for workload, options in telling.items()}


def _device_names(steps: list[Step]) -> dict[tuple[str, ...], str]:
    """Name each device by the last part of its path, or by all of it where that is needed to tell it from another."""
    short = {step.targets: "+".join(PureWindowsPath(path).name or path for path in step.targets) for step in steps}
    counts, names = Counter(short.values()), _Names()
    return {
        targets: names.of(targets, name if counts[name] == 1 else "+".join(targets)) for targets, name in short.items()
    }


def _name(text: str, length: int = _LONGEST_NAME) -> str:
    return "".join(filter(str.isprintable, text))[:length].strip().rstrip("\\ ") or UNKNOWN


class _Names:
    """Give different things different names, with a number where their words are the same."""

    def __init__(self) -> None:
        self._given: dict[object, str] = {}
        self._counts: Counter[str] = Counter()

    def of(self, key: object, words: str) -> str:
        if key not in self._given:
            self._counts[name := _name(words, _LONGEST_NAME - 10)] += 1
            self._given[key] = name if self._counts[name] == 1 else f"{name} #{self._counts[name]}"
        return self._given[key]
