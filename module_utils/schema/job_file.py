"""A checked fio job file, with marked places for what is known only when its step starts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from . import fio_filename

# The first three are written as they are. The others are the marked places:
# - `step section` is a section whose title is the step's name, followed by `value`.
# - `log` is an option that names a log, whose file gets the step's name before `value`.
# - `seed`, `targets` and `replay target` are options whose whole value is filled in.
# - `rate` is the rate of a job that runs at a share of its peak. `with_rates` fills it in.
Kind = Literal["comment", "section", "option", "step section", "log", "seed", "targets", "replay target", "rate"]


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

    def with_option(self, name: str, value: str) -> JobFile:
        """Return a copy in which the option has this value. One that the job lacks is added at its end."""
        wanted = Line("option", name, value)
        if name not in self.options:
            return JobFile([*self.lines, wanted])
        return JobFile([wanted if replace(line, value=value) == wanted else line for line in self.lines])

    def with_rates(self, values: list[str]) -> JobFile:
        """Return a copy in which the marked rates have these values, in order."""
        left = iter(values)
        return JobFile([Line("option", "rate", next(left)) if line.kind == "rate" else line for line in self.lines])

    def without_option(self, name: str) -> JobFile:
        return JobFile([line for line in self.lines if (line.kind, line.name) != ("option", name)])

    def text(self, step_name: str, seed: int, paths: Sequence[str]) -> str:
        """Fill in the marked places. Raise LabError for a path that fio would misread."""
        # fio unescapes a `filename`, and takes a `replay_redirect` as it is.
        marked = {"seed": seed, "targets": ":".join(map(fio_filename.escape, paths)), "replay target": paths[0]}

        def written(line: Line) -> str:
            if line.kind == "comment":
                return line.name
            if line.kind == "section":
                return f"[{line.name}]"
            if line.kind == "step section":
                return f"[{step_name}{line.value}]"
            if line.kind == "log":
                return f"{line.name}={step_name}.{line.value}"
            return f"{line.name}={marked.get(line.kind, line.value)}"

        return "".join(f"{written(line)}\n" for line in self.lines)
