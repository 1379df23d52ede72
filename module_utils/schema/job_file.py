"""A checked fio job file, with marked places for what is known only when its step starts."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .errors import LabError

# The first three are written as they are. The others are the marked places:
# - `step section` is a section whose title is the step's name, followed by `value`.
# - `log` is an option that names a log, whose file gets the step's name before `value`.
# - `seed`, `targets`, `replay target` and the `folder` of the first target are options whose whole value is filled in.
# - `rate` is the rate of a job that runs at a share of its peak. `with_rates` fills it in.
Kind = Literal[
    "comment", "section", "option", "step section", "log", "seed", "targets", "replay target", "folder", "rate"
]

# fio cuts a line at # and ;, expands $, and has no escape for any of them or for its escape character.
_UNWRITABLE = "#;$"
# That character escapes only a colon, so it can stand wherever Windows allows it.
_OF_WINDOWS = re.compile(r"([A-Za-z]:|\\\\[\w.-]+)\\[^:]*")

_MICROSECONDS = 10**6

# The one `clocksource` of fio's that jumps when the host's clock is set.
TIME_OF_DAY = "gettimeofday"


@dataclass(frozen=True)
class Line:
    """One line of a job file.

    `name` is the text of a comment, the title of a section, or the name of an option.
    """

    kind: Kind
    name: str = ""
    value: str = ""


@dataclass(frozen=True)
class JobFile:
    lines: list[Line]

    @property
    def options(self) -> dict[str, str]:
        """Return the options that are not marked. Of one that is given twice, fio takes the last."""
        return {line.name: line.value for line in self.lines if line.kind == "option"}

    @property
    def options_by_job(self) -> list[dict[str, str]]:
        """Return the options of each job, with those that it has from a [global] section."""
        jobs: list[dict[str, str]] = []
        current = shared = dict[str, str]()
        for line in self.lines:
            if (line.kind, line.name) == ("section", "global"):
                current = shared
            elif line.kind in ("section", "step section"):
                jobs.append(current := dict(shared))
            elif line.kind == "option":
                current[line.name] = line.value
        return jobs

    def with_option(self, name: str, value: str) -> JobFile:
        """Return a copy in which the option has this value. One that the job lacks is added at its end."""
        wanted = Line("option", name, value)
        if name not in self.options:
            return JobFile([*self.lines, wanted])
        return JobFile([wanted if (line.kind, line.name) == ("option", name) else line for line in self.lines])

    def with_runtime(self, seconds: float) -> JobFile:
        return self.with_option("runtime", spell_runtime(seconds))

    def with_rates(self, values: list[str]) -> JobFile:
        """Return a copy in which the marked rates have these values, in order."""
        left = iter(values)
        return JobFile([Line("option", "rate", next(left)) if line.kind == "rate" else line for line in self.lines])

    def without_option(self, name: str) -> JobFile:
        return JobFile([line for line in self.lines if (line.kind, line.name) != ("option", name)])

    def text(self, step_name: str, seed: int, paths: Sequence[str]) -> str:
        """Fill in the marked places. Raise LabError for a path that fio would misread."""
        # fio unescapes a `filename`, and takes a `replay_redirect` as it is.
        marked = {"seed": seed, "targets": ":".join(map(escape_filename, paths)), "replay target": paths[0]}

        def written(line: Line) -> str:
            if line.kind == "comment":
                return line.name
            if line.kind == "section":
                return f"[{line.name}]"
            if line.kind == "step section":
                return f"[{step_name}{line.value}]"
            if line.kind == "folder":
                return f"{line.name}={escape_filename(os.path.dirname(paths[0]))}"
            if line.kind == "log":
                return f"{line.name}={step_name}.{line.value}"
            return f"{line.name}={marked.get(line.kind, line.value)}"

        return "".join(f"{written(line)}\n" for line in self.lines)


def spell_runtime(seconds: float) -> str:
    return f"{round(seconds * 1000)}ms"


def escape_filename(path: str) -> str:
    unwritable = _UNWRITABLE + ("" if _OF_WINDOWS.fullmatch(path) else "\\")
    for character in path:
        if character in unwritable or not character.isprintable():
            raise LabError(f"fio cannot be given the path {path!r}, because it holds {character!r}; use another path")
    if path != path.strip():
        raise LabError(f"fio cannot be given the path {path!r}, because it ends in a space; use another path")
    return path.replace(":", "\\:")


@dataclass(frozen=True)
class Pace:
    """All that the option depends on, apart from the IOPS. With a `share`, those are that part of a measured peak.

    fio limits each direction of each thread apart. The limit is given in bytes, which are finer than whole IOPS.
    """

    threads: int
    read_pct: int
    mean_size: float
    least_size: int
    is_poisson: bool = False
    share: float | None = None

    def limit(self, iops: float) -> tuple[str, float]:
        """Return the option's value, and the IOPS that fio will offer with it."""
        parts = [share / 100 for share in (self.read_pct, 100 - self.read_pct) if share]
        limits = [(self._poisson if self.is_poisson else self._even)(iops * part / self.threads) for part in parts]
        return ",".join(str(value) for value, _ in limits), round(sum(each for _, each in limits) * self.threads, 3)

    def _even(self, iops: float) -> tuple[int, float]:
        value = max(1, round(iops * self.mean_size))
        return value, value / self.mean_size

    def _poisson(self, iops: float) -> tuple[int, float]:
        """fio takes whole IOPS of the least size, and rounds their mean gap and each drawn one down to microseconds."""
        gap_us = round(_MICROSECONDS / iops + 0.5)
        told = {max(1, min(_MICROSECONDS, whole)) for whole in (_MICROSECONDS // max(1, gap_us), math.ceil(iops))}
        offered = {whole: _MICROSECONDS * math.expm1(1 / (_MICROSECONDS // whole)) for whole in told}
        best = min(offered, key=lambda whole: abs(offered[whole] - iops))
        return best * self.least_size, offered[best]
