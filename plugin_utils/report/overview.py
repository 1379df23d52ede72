"""The report's first screen: what was tested, and which series was fastest in each workload."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable

from ...module_utils.schema import display
from .. import cautions
from ..analysis import summary, trust, words
from ..analysis.results import Results
from ..results.result import Result
from . import charts, variation
from .charts import Chart, Curve, Ranking, Theme, Title
from .sections.group import Group
from .series import Series

_MOST_WORKLOADS = 14
_MOST_NAMED = 4

Entries = list[tuple[Series, Result]]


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
    found: dict[tuple[int, Hashable], Entries] = {}
    details: dict[Hashable, str] = {}
    is_swept: set[Hashable] = set()
    for number, group in enumerate(groups):
        for member in group.ranked:
            for result in summary.headlines(group.results, member.test):
                peak = summary.find_peak(sweep := summary.find_sweep(group.results, result))
                if peak.speed:
                    key = (number, summary.sweep_key(result) if len(sweep) > 1 else result.key_in_test)
                    found.setdefault(key, []).append((member, peak))
                    details[key] = _detail(result, is_swept=len(sweep) > 1)
                    is_swept |= {key} if len(sweep) > 1 else set()
    if not found:
        return []
    shown = dict(list(found.items())[:_MOST_WORKLOADS])
    names = _names([(groups[key[0]], details[key], own[0][1]) for key, own in shown.items()])
    curves, rankings = [], {}
    for name, own in zip(names, shown.values(), strict=True):
        rankings[name] = Ranking(
            own[0][1].load.speed.unit,
            _is_close(groups[0].results, own, theme),
            trust.is_host_limited(result for _, result in own),
        )
        curves += [
            Curve(
                one.context, one.look, [(name, result.speed)], [result.note], errors=[result.error(result.load.speed)]
            )
            for one, result in own
        ]
    codes = trust.marks_on(*(result for own in shown.values() for _, result in own)).codes
    more = f"The summary has {len(found) - len(shown)} more." if len(found) > len(shown) else ""
    if any(len(group.ranked) < len(group.members) for group in groups):
        more = f"Faulty drives are left out. {more}"
    if any(result.load.is_held_to_a_rate for own in shown.values() for _, result in own):
        more = f"A load with a rate shows that rate, and not the most that a drive can do. {more}"
    has_rivals, limited = len({curve.look for curve in curves}) > 1, [one.is_host_limited for one in rankings.values()]
    if has_rivals and any(limited):
        more = f"Where the host may have been the limit, none is called the fastest. {more}"
    text = "Speed by workload" + (", and the fastest in each" if has_rivals and not all(limited) else "")
    title = Title(
        text,
        f"{'Each sweep is at its peak.' if is_swept & set(shown) else ''} {more}".strip(),
        (),
        tuple(map(cautions.explain, codes)),
        theme,
    )
    return charts.leaders(title, _joined(curves), rankings)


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
        whole.errors.extend(curve.errors)
    return list(found.values())


def _detail(row: Result, *, is_swept: bool) -> str:
    """Return what tells a main result from the others of its group, whatever the depth of its peak."""
    if not is_swept:
        return words.name(row)
    return words.pattern(row) if row.pattern else words.direction(row)


def _names(results: list[tuple[Group, str, Result]]) -> list[str]:
    """Name each result by its kind of I/O, and by as much more as tells it from the others."""
    names = [words.context([row]) or group.name for group, _, row in results]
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
    entrants: dict[int, list[Result]] = {}
    for member, result in own:
        entrants.setdefault(theme.style(member.look).number, []).append(result)
    ranked = sorted(entrants.values(), key=lambda repeats: -sum(one.speed or 0 for one in repeats) / len(repeats))
    return len(ranked) > 1 and not variation.are_apart(*(variation.measure_level(results, one) for one in ranked[:2]))
