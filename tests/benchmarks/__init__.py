"""Benchmarks of the lab itself. Each module's `measure(home, repeats)` yields `Figure`s."""

import statistics
from dataclasses import dataclass


@dataclass
class Figure:
    """`values` and `baseline` have one number for each repeat. `holds` is None if there is no target."""

    name: str
    unit: str
    values: list
    against: str = ""
    baseline: list | None = None
    target: str = ""
    holds: bool | None = None

    def row(self):
        baseline = f"{self.against}: {self._spread(self.baseline)}" if self.baseline else ""
        verdict = {True: "holds", False: "**missed**", None: ""}[self.holds]
        return f"| {self.name} | {self._spread(self.values)} | {baseline} | {self.target} | {verdict} |"

    def _spread(self, values):
        middle, low, high = (f"{float(f'{pick(values):.3g}'):,.10g}" for pick in (statistics.median, min, max))
        return f"{middle} {self.unit}" + (f" ({low} to {high})" if len(values) > 1 else "")


def ratio(values, baseline):
    return statistics.median(values) / statistics.median(baseline)


def fresh(home):
    folder = home / str(len(list(home.iterdir())))
    folder.mkdir()
    return folder


def alternately(repeats, *measures):
    """The results of each. Taking turns spreads a machine's drift over all of them."""
    return [list(results) for results in zip(*([one() for one in measures] for _ in range(repeats)), strict=True)]
