"""The report's first screen: what was tested, and which series was fastest in each workload."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from ...module_utils.schema import display
from ..analysis import summary, trust, variation, words
from ..analysis.results import Results
from ..runs import cautions
from ..tables.columns import Row
from ..tables.metrics import speed
from . import charts
from .charts import Chart, Curve, Race, Theme, Title
from .sections.group import Group
from .series import Series

_MOST_WORKLOADS = 14
_MOST_NAMED = 4

Entries = list[tuple[Series, Row]]


def tested(results: Results) -> str:
    """Say in a sentence what was tested."""
    manifest = results.manifest
    used = {(test.host, test.device) for test in manifest.tests}
    drives: Counter[str] = Counter()
    for one in (one for one in manifest.devices if (one.host, one.name) in used):
        kind = "a volume" if one.members else "a file" if one.found.kind == "file" else one.found.model or one.name
        drives[f"{kind} of {display.size(one.found.capacity)}" if one.found.capacity else kind] += 1
    names = (name if count == 1 else f"{count} x {name}" for name, count in drives.items())
    hosts = list(dict.fromkeys(test.host for test in manifest.tests))
    formats = [name for name in dict.fromkeys(test.format for test in manifest.tests) if name != "unknown"]
    text = _listed(names, "kinds of drive") + ("" if hosts == ["unknown"] else f" on {_listed(hosts, 'hosts')}")
    text += (
        f", in the format{'s' if len(formats) > 1 else ''} {_listed(formats, '')}"
        if 0 < len(formats) <= _MOST_NAMED
        else f", in {len(formats)} formats"
        if formats
        else ""
    )
    return f"Tested {text}, under {_listed(dict.fromkeys(test.case for test in manifest.tests), 'workloads')}."


def _listed(names: Iterable[str], plural: str) -> str:
    *others, last = list(names) or ["nothing"]
    if len(others) >= _MOST_NAMED:
        return f"{len(others) + 1} {plural}"
    return f"{', '.join(others)} and {last}" if others else last


def headline(groups: list[Group], theme: Theme) -> list[Chart]:
    """Return the chart of each main result, with a sweep at its peak."""
    found: dict[tuple[int, str], Entries] = {}
    for number, group in enumerate(groups):
        for member in group.members:
            for row in summary.headlines(group.results, member.test):
                peak = summary.peak_of(sweep := summary.sweep_of(group.results, member.test, row))
                if speed(peak).of(peak):
                    found.setdefault((number, _load(row, is_swept=len(sweep) > 1)), []).append((member, peak))
    if not found:
        return []
    shown = dict(list(found.items())[:_MOST_WORKLOADS])
    names = _names([(groups[number], load, own[0][1]) for (number, load), own in shown.items()])
    curves, races = [], {}
    for name, own in zip(names, shown.values(), strict=True):
        races[name] = Race(speed(own[0][1]).unit, _is_close(groups[0].results, own, theme))
        curves += [Curve(one.subject, one.look, [(name, speed(row).of(row))], words.notes([row])) for one, row in own]
    codes = trust.Marks.joined(trust.marks(one.test, [row]) for own in shown.values() for one, row in own).codes
    is_swept = any(len(summary.sweep_of(groups[0].results, own[0][0].test, own[0][1])) > 1 for own in shown.values())
    more = f"The summary has {len(found) - len(shown)} more." if len(found) > len(shown) else ""
    text = "Speed by workload" + (", and the fastest in each" if len({curve.look for curve in curves}) > 1 else "")
    title = Title(
        text,
        f"{'Each sweep is at its peak.' if is_swept else ''} {more}".strip(),
        (),
        tuple(map(cautions.explained, codes)),
        theme,
    )
    return charts.leaders(title, _joined(curves), races)


def _joined(curves: list[Curve]) -> list[Curve]:
    """Return one curve for each series and repeat, since a band is made of whole curves."""
    found: dict[tuple[str, int], Curve] = {}
    seen: Counter[object] = Counter()
    for curve in curves:
        seen[curve.label, curve.points[0][0]] += 1
        whole = found.setdefault(
            (curve.label, seen[curve.label, curve.points[0][0]]), Curve(curve.label, curve.look, [])
        )
        whole.points.extend(curve.points)
        whole.notes.extend(curve.notes)
    return list(found.values())


def _load(row: Row, *, is_swept: bool) -> str:
    """Return what tells a main result from the others of its group, whatever the depth of its peak."""
    if not is_swept:
        return words.result(row)
    return words.pattern(row) if row["load"] else words.direction(row)


def _names(results: list[tuple[Group, str, Row]]) -> list[str]:
    """Name each result by its kind of I/O, and by as much more as tells it from the others."""
    names = [words.subject([row]) or group.name for group, _, row in results]
    for extra in ([group.name for group, _, _ in results], [load for _, load, _ in results]):
        kinds: dict[str, set[str]] = {}
        for name, more in zip(names, extra, strict=True):
            kinds.setdefault(name, set()).add(more)
        names = [
            name if len(kinds[name]) == 1 or more == name else more if name in more else f"{name} ({more})"
            for name, more in zip(names, extra, strict=True)
        ]
    return names


def _is_close(results: Results, own: Entries, theme: Theme) -> bool:
    """Tell whether the two fastest are known to be within the variation of each other. A band counts as one."""
    entrants: dict[int, variation.Evidence] = {}
    for member, row in own:
        entrants.setdefault(theme.style(member.look).number, []).append((member.test, row))
    ranked = sorted(entrants.values(), key=lambda rows: -sum(speed(row).of(row) or 0 for _, row in rows) / len(rows))
    if len(ranked) < 2:
        return False
    best, second = (variation.level(results, evidence) for evidence in ranked[:2])
    return not variation.Level(best.mean, best.variation or 0).differs_from(
        variation.Level(second.mean, second.variation or 0)
    )
