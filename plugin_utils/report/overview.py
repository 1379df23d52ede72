"""The report's first screen: what was tested, and which series was fastest in each workload."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Hashable, Iterable

from ...module_utils.schema import display
from .. import cautions
from ..analysis import doubts, neighbours, summary, trust, words
from ..analysis.results import Results
from ..cautions import Code, Effect
from ..fio.workloads import BUILT_IN
from ..results.result import Result
from . import charts, variation
from .charts import Chart, Curve, Ranking, Theme
from .sections import readers
from .sections.group import Group
from .selection import TitleOfResults, steps_of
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
    cases = _listed(dict.fromkeys(test.case for test in manifest.tests), "workloads")
    return f"Tested {text}, under {cases}.{_only_result(results)}"


def _only_result(results: Results) -> str:
    """Give the speed of a run that has one main result, which makes no chart."""
    main = (one for test in results.manifest.tests for one in summary.headlines(results, test) if one.speed)
    found = list(itertools.islice(main, 2))
    if len(found) != 1 or found[0].test.faults or neighbours.find_readers(results, found[0]):
        return ""
    peak = summary.find_peak(summary.find_sweep(results, found[0]))
    length = f", over {display.duration(seconds)}" if (seconds := peak.figures.get("duration_s")) else ""
    doubt = f" ({marks})" if (marks := trust.marks_on(peak)) else ""
    speed = f"{words.number(peak.speed)} {peak.load.speed.unit}"
    return f" It reached {speed} in {words.name_in_full(peak)}{length}{doubt}."


def _listed(names: Iterable[str], plural: str) -> str:
    *others, last = list(names) or ["nothing"]
    if len(others) >= _MOST_NAMED:
        return f"{len(others) + 1} {plural}"
    return f"{', '.join(others)} and {last}" if others else last


def headline(groups: list[Group], theme: Theme) -> list[Chart]:
    """Return the first charts: that of the speeds, and that of the first reader that ran beside other jobs."""
    return [*_chart_speeds(groups, theme), *_chart_reader(groups)]


def _chart_reader(groups: list[Group]) -> list[Chart]:
    found = ((group, own) for group in groups for own in readers.find_all(group))
    return readers.chart_figure(*first) if (first := next(found, None)) else []


def _chart_speeds(groups: list[Group], theme: Theme) -> list[Chart]:
    """Chart each main result, with a sweep at its peak. The sum of a reader and its neighbours is none."""
    found: dict[tuple[int, Hashable], Entries] = {}
    details: dict[Hashable, str] = {}
    is_swept: set[Hashable] = set()
    for number, group in enumerate(groups):
        for member in group.ranked:
            for result in summary.headlines(group.results, member.test):
                peak = summary.find_peak(sweep := summary.find_sweep(group.results, result))
                if peak.speed and not neighbours.find_readers(group.results, result):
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
        entrants = _rank_entrants(own, theme)
        rankings[name] = Ranking(own[0][1].load.speed.unit, _is_close(groups[0].results, entrants), _doubt(entrants))
        curves += [
            Curve(
                one.context, one.look, [(name, result.speed)], [result.note], errors=[result.error(result.load.speed)]
            )
            for one, result in own
        ]
    rows = [result for own in shown.values() for _, result in own]
    each = [trust.marks_on(result) for result in rows]
    codes = trust.Marks.joined(each).codes
    everywhere = [code for code in codes if all(code in marks.codes for marks in each)]
    has_a_leader = len({curve.look for curve in curves}) > 1 and not all(one.doubt for one in rankings.values())
    notes = {
        "Each sweep is at its peak.": is_swept & set(shown),
        "A load with a rate shows that rate, and not the most that a drive can do.": any(
            result.load.is_held_to_a_rate for result in rows
        ),
        "Faulty drives are left out.": any(len(group.ranked) < len(group.members) for group in groups),
        f"The summary has {len(found) - len(shown)} more.": len(found) > len(shown),
        f"On every figure: {', '.join(cautions.words(everywhere))}.": everywhere,
    }
    text = "Speed by workload" + (", and the fastest in each" if has_a_leader else "")
    below = " ".join(note for note, applies in notes.items() if applies)
    explained = tuple(map(cautions.explain, codes))
    title = TitleOfResults(text, below, (), explained, theme, codes=codes, steps=steps_of(rows))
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
    names = [_name(group, row) for group, _, row in results]
    for extra in ([group.name for group, _, _ in results], [load for _, load, _ in results]):
        kinds: dict[str, set[str]] = {}
        for name, more in zip(names, extra, strict=True):
            kinds.setdefault(name, set()).add(more)
        names = [
            name if len(kinds[name]) == 1 or more == name else more if name in more else f"{name} ({more})"
            for name, more in zip(names, extra, strict=True)
        ]
    return names


def _name(group: Group, result: Result) -> str:
    """A workload keeps its name, unless that is ssdlab's own short form of its kind of I/O, such as 8k-70-30."""
    workload = result.position.workload
    if workload in group.own_workloads or (workload in BUILT_IN and workload.isalpha()):
        return words.pattern(result) or workload
    return words.context([result]) or group.name


def _rank_entrants(own: Entries, theme: Theme) -> list[list[Result]]:
    """Return the results of each series, from the fastest on. A band counts as one."""
    entrants: dict[int, list[Result]] = {}
    for member, result in own:
        entrants.setdefault(theme.style(member.look).number, []).append(result)
    return sorted(entrants.values(), key=lambda repeats: -sum(one.speed or 0 for one in repeats) / len(repeats))


def _is_close(results: Results, entrants: list[list[Result]]) -> bool:
    """Tell whether the two fastest are known to be within the variation of each other."""
    levels = [variation.measure_level(results, one) for one in entrants[:2]] if entrants[1:] else []
    return bool(levels) and not variation.are_apart(*levels)


def _doubt(entrants: list[list[Result]]) -> str:
    """Name a caution that leaves the lead in doubt: one on the leader's speed, or one that may have held a rival back.

    A load that fell behind its rate is not the load that was asked for.
    """
    every = [one for own in entrants for one in own]
    ahead = [*entrants[0], max(every, key=lambda one: one.speed or 0)]
    codes = {one.code for one in doubts.find(ahead, "iops")}
    codes |= {one.code for one in doubts.find(every, "iops") if one.effect & Effect.UNDERSTATES}
    codes |= {Code.FELL_BEHIND for one in ahead if Code.FELL_BEHIND in one.cautions}
    return cautions.kind_of(min(codes, key=lambda code: (code != Code.HOST_CPU, code))).words if codes else ""
