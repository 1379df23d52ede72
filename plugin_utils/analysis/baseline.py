"""One run against an earlier one."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from ..runs.manifest import DeviceRecord
from . import samples
from .merging import Merger
from .results import Results
from .samples import Sample

_DEVIATIONS = 2
ONE_REPEAT = "With one repeat in the baseline the spread is unknown, so the tolerance alone decides."

Place = tuple[str, str]


@dataclass(frozen=True)
class Change:
    """How one result differs from the baseline's.

    `loss` and `spread` are shares of the baseline. The spread is twice the deviation of the baseline's repeats.

    The new run's scatter does not count, or a drive that collapses in some repeats would excuse itself.
    """

    before: float
    now: float
    loss: float
    spread: float | None

    def is_beyond(self, tolerance_pct: float) -> bool:
        return round(abs(self.loss), 9) > max(tolerance_pct / 100, self.spread or 0)

    def is_too_noisy(self, tolerance_pct: float) -> bool:
        """Tell whether the spread would hide a loss of twice the tolerance."""
        return round(self.spread or 0, 9) > 2 * tolerance_pct / 100

    def is_regression(self, tolerance_pct: float) -> bool:
        return self.loss > 0 and self.is_beyond(tolerance_pct)

    @property
    def words(self) -> str:
        return f"{self.now / self.before - 1:+z.1%}" if self.before else "from 0"


def change(before: Sample, now: Sample, metric: str) -> Change | None:
    sides = before.values(metric), now.values(metric)
    if not all(sides):
        return None
    old, new = map(statistics.fmean, sides)
    spread = _DEVIATIONS * statistics.stdev(sides[0]) / old if len(sides[0]) > 1 and old else None
    return Change(old, new, samples.loss(metric, new, old), spread)


class Baseline:
    """An earlier run, matched to a new one drive by drive.

    `pairs` gives a new drive's earlier self or its rival, starting from those that were `chosen`.
    `differences` are all that the runs' settings and hosts have.

    `lost` are the baseline's results that the new run lacks for the same drive. Each has the new run's `drive`.
    """

    def __init__(self, base: Results, new: Results, chosen: Mapping[Place, DeviceRecord] | None = None) -> None:
        self.name = base.manifest.run_id
        self._merger = Merger([base.manifest, new.manifest])
        self._systems = [
            {name: host.platform["os"] for name, host in one.manifest.hosts.items()} for one in (base, new)
        ]
        self._samples = {(one.drive.host, one.drive.name, one.load): one for one in samples.of(base)}
        self.differences = self._merger.differences
        self.pairs = _paired(base.manifest.devices, new.manifest.devices, chosen or {})
        self.lost = list(self._lost(new))

    def _lost(self, new: Results) -> Iterator[Sample]:
        present = {(one.drive.host, one.drive.name, one.purpose) for one in samples.of(new)}
        for drive in new.manifest.devices:
            earlier = self.pairs.get((drive.host, drive.name))
            for one in self._samples.values():
                if one.drive is earlier and one.rows and (drive.host, drive.name, one.purpose) not in present:
                    yield replace(one, drive=drive)

    def of(self, sample: Sample) -> Sample | None:
        earlier = self.pairs.get((sample.drive.host, sample.drive.name))
        return self._samples.get((earlier.host, earlier.name, sample.load)) if earlier else None

    def obstacle(self, before: Sample, now: Sample) -> str | None:
        """Say why the two are not comparable, or return None."""
        old, new = before.test.layout, now.test.layout
        # A rival of another model is what it is, whatever its capacity.
        is_resized = (
            before.drive.found.model == now.drive.found.model and abs(old.capacity - new.capacity) > old.capacity / 100
        )
        obstacles = {
            "the test's settings differ": now.load[0] in self._merger.unlike,
            "only one of the two began with a fill": before.test.is_filled != now.test.is_filled,
            "the capacity or the sectors differ": old.sector_size != new.sector_size or is_resized,
            "the power state differs": old.power_state != new.power_state,
            "the operating system differs": self._systems[0][before.drive.host] != self._systems[1][now.drive.host],
        }
        return next((words for words, applies in obstacles.items() if applies), None)


def _paired(
    old: list[DeviceRecord], new: list[DeviceRecord], chosen: Mapping[Place, DeviceRecord]
) -> dict[Place, DeviceRecord]:
    """Pair the drives by serial, else by name: first on the same host, then on any. A lone drive pairs with a lone one.

    Only what is unambiguous is paired.
    """
    keys: tuple[Callable[[DeviceRecord], object], ...] = (
        lambda one: one.found.serial and (one.found.serial.lower(), one.found.namespace, one.host),
        lambda one: one.found.serial and (one.found.serial.lower(), one.found.namespace),
        lambda one: (one.host, one.name),
        lambda one: one.name,
        lambda _: len(old) == len(new) == 1,
    )
    pairs = dict(chosen)
    for key in keys:
        free = [one for one in old if not any(one is taken for taken in pairs.values())]
        waiting = [one for one in new if (one.host, one.name) not in pairs and key(one)]
        for device in waiting:
            matches = [one for one in free if key(one) == key(device)]
            if len(matches) == 1 and sum(key(one) == key(device) for one in waiting) == 1:
                pairs[device.host, device.name] = matches[0]
    return pairs
