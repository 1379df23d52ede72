"""Many drives of one model as one band, with those that stray from it."""

from __future__ import annotations

import statistics
from collections import defaultdict
from dataclasses import replace

from ...analysis import noise
from ...runs.cautions import Note
from .model import Curve, Point, Theme

_MOST_PLACES = 120
_MOST_OUTLIERS = 4
_LEAST_STRAY = 0.05

# A curve's points by where they lie among those of the others.
Aligned = dict[object, tuple[float | str, float]]


def merged(curves: list[Curve], theme: Theme) -> list[Curve]:
    """Return the curves, with a band's median and outliers in the place of its drives."""
    groups: dict[object, list[Curve]] = defaultdict(list)
    for curve in curves:
        band = None if curve.is_level or curve.is_guide else theme.style(curve.look).band
        groups[band or id(curve)].append(curve)
    return [
        curve
        for band, own in groups.items()
        for curve in (_band(str(band), own) if len({one.look for one in own}) > 2 else own)
    ]


def _aligned(curves: list[Curve]) -> list[Aligned]:
    """Match points by their load or their name, or else by which stretch of the axis they lie in."""
    measured = [[(at, x, y) for at, (x, y) in enumerate(curve.points) if y is not None] for curve in curves]
    if all(curve.loads for curve in curves):
        return [{curve.loads[at]: (x, y) for at, x, y in own} for curve, own in zip(curves, measured, strict=True)]
    places = {x for own in measured for _, x, _ in own}
    if len(places) <= max(map(len, measured)) or any(isinstance(x, str) for x in places):
        return [{x: (x, y) for _, x, y in own} for own in measured]
    first, last = min(map(float, places)), max(map(float, places))
    width = (last - first) / min(_MOST_PLACES, max(1, max(map(len, measured)) - 1))
    found: list[Aligned] = []
    for own in measured:
        stretches = defaultdict(list)
        for _, x, y in own:
            stretches[round((float(x) - first) / width)].append(y)
        found.append({at: (first + at * width, statistics.fmean(values)) for at, values in stretches.items()})
    return found


def _band(label: str, curves: list[Curve]) -> list[Curve]:
    each = _aligned(curves)
    places = list(dict.fromkeys(place for own in each for place in own))
    if not curves[0].loads and not any(isinstance(place, str) and not place[:4].isdigit() for place in places):
        places.sort(key=lambda place: (place,))
    medians = {place: statistics.median(own[place][1] for own in each if place in own) for place in places}
    strays = [
        statistics.fmean([y / medians[place] - 1 for place, (_, y) in own.items() if medians[place]] or [0])
        for own in each
    ]
    # A chart does not know which way is worse, so it shows those that stray either way.
    strayed = noise.find_outliers(list(map(abs, strays)), _LEAST_STRAY)
    outliers = sorted(strayed, key=lambda at: -abs(strays[at]))[:_MOST_OUTLIERS]
    columns = {
        place: found
        for place in places
        if (found := [own[place] for at, own in enumerate(each) if place in own and at not in outliers])
    }
    points: list[Point] = [
        (
            own[0][0] if isinstance(own[0][0], str) else statistics.median(float(x) for x, _ in own),
            statistics.median(y for _, y in own),
        )
        for own in columns.values()
    ]
    notes: dict[object, Note] = {
        curve.loads[at] if curve.loads else curve.points[at][0]: note
        for curve in curves
        for at, note in enumerate(curve.notes)
        if note
    }
    band = Curve(
        label,
        curves[0].look,
        points,
        [notes.get(place) for place in columns] if notes else [],
        loads=list(map(str, columns)) if curves[0].loads else [],
        ranges=[(min(y for _, y in own), max(y for _, y in own)) for own in columns.values()],
    )
    return [band, *(replace(curves[at], outlier=rank) for rank, at in enumerate(sorted(outliers)))]
