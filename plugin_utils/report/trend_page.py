"""What `ssdlab trend` shows, as a page and as text."""

from __future__ import annotations

import itertools
import statistics
from collections import Counter, defaultdict

from ...module_utils.schema import display
from .. import terminal
from ..analysis import change_points, repeats, words
from ..analysis.history import DriveHistory
from ..analysis.repeats import METRICS
from ..analysis.results import Table
from ..analysis.trends import LevelChange, Trend, TrendLine
from ..analysis.trust import Marks
from . import charts, decision, page
from .charts import GREY, Axis, Chart, Curve, Style, Theme, Title
from .contents import Contents, Section
from .decision import Card, Decision, Line
from .sections.group import Charts
from .series import FEWEST_IN_A_BAND

_MOST_CHARTS, _MOST_ROWS, _MOST_PRINTED, _MOST_EVENTS = 60, 1000, 40, 12
_NUMERIC = ("Before", "After", "Change")


def heading(trend: Trend, changes: list[LevelChange]) -> str:
    times = sorted(run.time for run in trend.runs)
    span = f"{display.count(len(times), 'run')} from {times[0]:%Y-%m-%d} to {times[-1]:%Y-%m-%d}"
    if len(times) < change_points.FEWEST_VALUES:
        return f"{span}. It takes {change_points.FEWEST_VALUES} to find a change."
    worse = f", {sum(change.is_worse for change in changes)} for the worse" if changes else ""
    return f"{span} have {display.count(len(changes), 'change')}{worse}."


def _remarks(trend: Trend) -> list[str]:
    """Name the runs that cannot be read, and those with which new lines begin."""
    new_lines = dict.fromkeys(
        f"New lines begin with {trend.runs[one.runs[0]].name}, where {one.begins_with}."
        for one in trend.series
        if one.begins_with
    )
    return [*(f"Left out of the trend, {name}: {why}." for name, why in trend.left_out.items()), *new_lines]


def _name_cautions(trend: Trend) -> list[str]:
    marks = Marks.joined(one.marks for one in trend.series)
    return [f"Some of these results have cautions: {marks}."] if marks else []


def _table(changes: list[LevelChange]) -> Table:
    rows: list[tuple[object, ...]] = [
        (
            one.series.track.owner.drive.title,
            words.name_in_run(one.series.result),
            f"{METRICS[one.series.metric].title} ({METRICS[one.series.metric].unit})",
            one.run.name,
            f"{one.run.time:%Y-%m-%d}",
            *map(words.number, (one.before, one.after)),
            f"{one.size:+.1%}",
            "WORSE" if one.is_worse else "better",
            "; ".join(one.also_changed) or "nothing that is recorded",
        )
        for one in changes
    ]
    return Table(
        ("Drive", "Result", "Figure", "First run", "Date", *_NUMERIC, "Verdict", "What else changed"), rows, _NUMERIC
    )


def _more(changes: list[LevelChange], shown: int) -> list[str]:
    return [f"--json lists {len(changes) - shown:,} more changes."] if len(changes) > shown else []


def text(trend: Trend, changes: list[LevelChange]) -> str:
    table = _table(changes[:_MOST_PRINTED])
    printed = terminal.table(table.headings, [list(map(str, row)) for row in table.rows], _NUMERIC) if changes else ""
    remarks = "\n".join([*_name_cautions(trend), *_remarks(trend)])
    blocks = (heading(trend, changes), printed, *_more(changes, _MOST_PRINTED), remarks)
    return "\n\n".join(filter(None, blocks))


def render(trend: Trend, changes: list[LevelChange], *, every: bool) -> str:
    """Without `every`, only the main results and those that changed have a chart."""
    drives = {series.track.owner: series.track.owner.drive for series in trend.series}
    looks, counts = (
        {one: look for look, one in enumerate(drives)},
        Counter(one.model_or_name for one in drives.values()),
    )
    models = (one.model_or_name for one in drives.values())
    bands = [f"{counts[model]} x {model}" if counts[model] >= FEWEST_IN_A_BAND else None for model in models]
    names = [band or drive.title for band, drive in zip(bands, drives.values(), strict=True)]
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    theme = Theme({look: Style(numbers[name], band=bands[look]) for look, name in enumerate(names)})
    alike: dict[object, list[TrendLine]] = defaultdict(list)
    for series in trend.series:
        alike[_model(series), series.track.result.key, series.metric].append(series)
    wanted = [own for own in alike.values() if every or own[0].track.is_main or any(one.changes for one in own)]
    ranked = sorted(wanted, key=lambda own: (not own[0].track.is_main, -sum(len(one.changes) for one in own)))
    shown = set(map(id, ranked if every else ranked[:_MOST_CHARTS]))
    by_model: dict[str, list[Chart]] = defaultdict(list)
    for own in (own for own in wanted if id(own) in shown):
        by_model[_model(own[0])] += _chart(trend, own, looks, theme)
    sections = [
        Section(model, f"model-{number}", [Charts(own)]) for number, (model, own) in enumerate(by_model.items(), 1)
    ]
    if changes:
        sections.append(Section("Changes", "changes", [_table(changes[:_MOST_ROWS]), *_more(changes, _MOST_ROWS)]))
    contents = Contents(theme, {names.index(name): name for name in numbers}, sections=sections)
    remarks = _remarks(trend)
    if len(alike) > len(shown):
        remarks.append(
            f"{len(shown)} of {len(alike)} figures have a chart: main results and changed ones. --all draws the rest."
        )
    lead, opening = heading(trend, changes), _decide(trend, changes)
    return page.render("plain.html.j2", "Trend", contents, [], lead=lead, decision=opening, remarks=remarks)


def _decide(trend: Trend, changes: list[LevelChange]) -> Decision:
    """Return a card for each drive and each run at which it changed: losses first, and of those the latest."""
    events: dict[tuple[DriveHistory, int], list[LevelChange]] = defaultdict(list)
    for change in sorted(changes, key=lambda one: not one.is_worse):
        events[change.series.track.owner, change.run_number].append(change)
    if not events:
        has_enough = any(len(one.runs) >= change_points.FEWEST_VALUES for one in trend.series)
        headline = (
            "No result has moved to another level" if has_enough else "There are too few results to find a change"
        )
        return Decision.fitting("" if has_enough else "inconclusive", headline, [], _name_cautions(trend), "changes")
    cards = [_make_card(trend, own) for own in events.values()]
    first = next(iter(events.values()))[0]
    alike = {owner for (owner, _), own in events.items() if own[0].is_worse == first.is_worse}
    who, when = (cards[0].title, "on") if len(alike) == 1 else (f"{len(alike):,} drives", "the last of them on")
    headline = f"{who} became {cards[0].verdict}{', ' if len(alike) > 1 else ' '}{when} {first.run.time:%Y-%m-%d}"
    return Decision.fitting(cards[0].verdict, headline, cards, _name_cautions(trend), "changes")


def _make_card(trend: Trend, changes: list[LevelChange]) -> Card:
    """The drive is named as it was in that run, since it may have moved to another host since."""

    def line(one: LevelChange) -> Line:
        metric = one.series.metric
        levels = f"from {repeats.shown(metric, one.before)} to {repeats.shown(metric, one.after)} ({one.size:+.1%})"
        return Line(words.name_in_run(one.series.result), f"{METRICS[metric].title} {levels}", _word(one))

    first, owner = changes[0], changes[0].series.track.owner
    facts = trend.facts[owner][first.run_number]
    return Card(
        verdict=_word(first),
        title=f"{owner.drive.name} on {facts['host']}",
        details=[f"Since {first.run.time:%Y-%m-%d %H:%M UTC}, in the run {first.run.name}", owner.drive.model or ""],
        lines=[line(one) for one in changes if one.is_worse == first.is_worse],
        others=[line(one) for one in changes if one.is_worse != first.is_worse],
        notes_title="What else changed",
        notes=decision.as_notes(list(dict.fromkeys(other for one in changes for other in one.also_changed))),
    )


def _word(change: LevelChange) -> str:
    return "worse" if change.is_worse else "better"


def _model(series: TrendLine) -> str:
    return series.track.owner.drive.model_or_name


def _chart(trend: Trend, own: list[TrendLine], looks: dict[DriveHistory, int], theme: Theme) -> list[Chart]:
    metric, times = METRICS[own[0].metric], [run.time.strftime("%Y-%m-%dT%H:%M:%S.%f")[:-3] + "Z" for run in trend.runs]
    curves, spreads, lines = [], [], Counter[DriveHistory]()
    is_one_drive = len({series.track.owner for series in own}) == 1
    events: dict[str, dict[str, None]] = defaultdict(dict)
    for series in own:
        owner = series.track.owner
        runs, means, lows, highs = series.runs, series.means, series.lows, series.highs
        points: list[charts.Point] = [(times[run], mean) for run, mean in zip(runs, means, strict=True)]
        ranges = list(zip(lows, highs, strict=True)) if lows != highs else []
        curves.append(Curve(owner.drive.title, looks[owner], points, ranges=ranges, piece=lines[owner]))
        lines[owner] += 1
        if series.begins_with:
            events[times[runs[0]]][series.begins_with.rpartition(": ")[2]] = None
        spreads += [abs(after / before - 1) for before, after in itertools.pairwise(means)]
        for run, what in _events(trend, series):
            events[times[run]][what] = None
        if is_one_drive and series.changes:
            ends = [times[runs[0]], *(times[one.run_number] for one in series.changes), times[runs[-1]]]
            levels = [series.changes[0].before, *(one.after for one in series.changes)]
            steps: list[charts.Point] = [
                (end, level) for pair, level in zip(itertools.pairwise(ends), levels, strict=True) for end in pair
            ]
            curves.append(Curve("Level", GREY, steps, is_guide=True))
    remarks = [f"From one run to the next it typically moves by {statistics.median(spreads):.1%}."] if spreads else []
    if len(own) < FEWEST_IN_A_BAND and any(curve.ranges for curve in curves):
        remarks.append("The shade spans a run's repeats.")
    if doubts := Marks.joined(series.marks for series in own):
        remarks.append(f"Cautions in some or all runs: {doubts}.")
    what = words.name_in_run(own[0].track.result)
    title = Title(f"{what}: {metric.title.lower()} over time", _model(own[0]), tuple(remarks), theme=theme)
    marks = {time: ", ".join(texts) for time, texts in sorted(events.items())[-_MOST_EVENTS:]}
    return charts.lines(title, Axis("Start of the run (UTC)", "time"), Axis(metric.unit, "close"), curves, events=marks)


def _events(trend: Trend, series: TrendLine) -> list[tuple[int, str]]:
    """Return each run at which a fact about the drive or its host changed, with its new value.

    One that changes in most runs, such as a build number, is marked only where the result changed too.
    """
    runs, facts = series.runs, trend.facts[series.track.owner]
    found = [
        (run, name, value)
        for last, run in itertools.pairwise(runs)
        if facts[last] is not facts[run]
        for name in {**facts[last], **facts[run]}
        if facts[last].get(name) != (value := facts[run].get(name))
    ]
    counts, changed = Counter(name for _, name, _ in found), {one.run_number for one in series.changes}
    kept = (one for one in found if counts[one[1]] <= max(3, len(runs) // 4) or one[0] in changed)
    return [(run, f"{name.removeprefix('tag ')} {value or 'not set'}") for run, name, value in kept]
