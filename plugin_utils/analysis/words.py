"""Figures, loads and verdicts as people read them. Nothing is ever keyed by these words, or read back from them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

from ...module_utils.schema import display
from ...module_utils.schema.erasure import Erasure
from ...module_utils.schema.events import SteadyStateResult, Swings
from ...module_utils.steady_state import SATURATED_FAST, WHOLE_SWINGS
from ..cautions import Note
from ..fio.workloads import TOTAL
from ..results.columns import Value, name_response_time
from ..results.load import Load
from ..results.metrics import BANDWIDTH, IOPS, MAXIMUM, MEAN, P99
from ..results.result import Result

T = TypeVar("T")

NUMERIC = ("IOPS", "Error", "MB/s", "Mean ms", "p99 ms", "Max ms")


def number(value: Value, divisor: float = 1) -> str:
    """Three significant digits or more, and nothing for what was not measured."""
    if not isinstance(value, int | float):
        return ""
    scaled = value / divisor
    return f"{scaled:,.0f}" if abs(scaled) >= 99.95 or scaled == 0 else f"{scaled:#.3g}"


def times(ratio: float) -> str:
    return f"{ratio:,.0f}" if ratio >= 9.95 else f"{ratio:.1f}"


def error(share: float | None) -> str:
    """Return an error to two significant digits, and nothing for one that is not known."""
    if share is None:
        return ""
    return f"±{share:.0%}" if share >= 0.0995 else f"±{share:.1%}" if share >= 0.00995 else f"±{share:.2%}"


def figures(result: Result) -> tuple[str, ...]:
    """Return the figures that NUMERIC names, as text."""
    iops, *others = (number(result.figure(metric)) for metric in (IOPS, BANDWIDTH, MEAN, P99, MAXIMUM))
    return iops, error(result.error(IOPS)), *others


def as_timed(title: str, results: list[Result]) -> str:
    """Return the title of a figure with `response time` for `latency`, if all these results are timed so."""
    is_response = results and all(one.load.timing for one in results)
    return name_response_time(title) if is_response and "sync" not in title else title


def explain_timing(results: Iterable[Result]) -> list[str]:
    """Say that some of these results have response times, if they do."""
    text = "For a load with a rate, latency is the response time: from when an I/O was due until it completed."
    return [text] if any(one.load.timing for one in results) else []


def depth(result: Result) -> str:
    return threads_and_depth(result.load.threads, result.load.queue_depth)


def threads_and_depth(threads: int | None, queue_depth: int | None) -> str:
    return f"{threads or '?'}T/{queue_depth or '?'}Q"


def direction(result: Result) -> str:
    return "" if result.load.access == "trace" else {0: "write", 100: "read", None: ""}.get(result.load.read_pct, "")


def mix(result: Result) -> str:
    reads = result.load.read_pct or 0
    return f"{reads}/{100 - reads}"


def block(result: Result) -> str:
    return f"{(result.load.block_size or 0) / 1024:g} KiB"


def sizes(load: Load) -> str:
    if load.block_size:
        return display.size(load.block_size)
    return ", ".join(f"{share}% {display.size(size)}" for size, share in load.sizes)


def step(result: Result, *, with_rate: bool = True, with_job: bool = True) -> str:
    """Return what tells a step from the others of its phase."""
    position = result.position
    if position.method in ("snia-iops", "snia-latency"):
        return f"{block(result)} {direction(result) or mix(result)}"
    if position.cell:
        text = position.cell.describe(result.load.rate if with_rate else None)
    else:
        text = f"{depth(result)} {direction(result)}".strip()
    return f"{text}, {position.job}" if with_job and position.is_one_of_several_jobs else text


def pattern(result: Result) -> str:
    """Return a matrix's load without its own threads, depth and rate."""
    return result.pattern.describe() if result.pattern else ""


def name(result: Result) -> str:
    """Return what tells an average from the others of its test."""
    text = step(result) if result.phase == "measure" else f"{result.phase}, {step(result)}"
    # In a matrix, pauses are part of the workload that is named already.
    limits = [one for one in result.load.limits if not (result.position.cell and one.startswith("thinktime"))]
    return f"{text} at {' and '.join(limits)}" if limits else text


def name_in_run(result: Result) -> str:
    """Return what tells an average from the others of its drive."""
    return f"{result.test.setup}, {result.test.case}, {name(result)}"


def context(results: list[Result]) -> str | None:
    """Say what some results have in common, as in "4 KiB random writes", or return None if they have nothing."""

    def shared(value: Callable[[Result], T]) -> T | None:
        values = set(map(value, results))
        return values.pop() if len(values) == 1 else None

    if not results:
        return None
    results = list({(id(one.load), id(one.position)): one for one in results}.values())
    first, access = results[0], shared(lambda one: one.load.access)
    if access == "trace":
        return f"Replay of {first.position.workload}"
    if any(map(_is_more_than_a_pattern, results)):
        workload, job = shared(lambda one: one.position.workload), shared(_job)
        return f"{workload}, {job}" if workload and job not in (None, TOTAL) else workload
    size, reads = shared(lambda one: one.load.block_size), shared(lambda one: one.load.read_pct)
    kind = "I/O" if reads is None else f"{direction(first)}s" if direction(first) else f"{mix(first)} I/O"
    text = " ".join(part for part in (display.size(size) if size else "", access, kind) if part)
    return text[0].upper() + text[1:] if size or access else None


def _job(result: Result) -> str | None:
    """Return its name among several jobs, also where it ran without the others."""
    return result.job or (result.position.cell.alone if result.position.cell else None)


def _is_more_than_a_pattern(result: Result) -> bool:
    """Tell whether its size, access and read share would not do justice to a load."""
    load = result.load
    is_shaped = result.position.cell and load.options
    return bool(
        _job(result) or len(load.sizes) > 1 or load.read_pct is None or load.access in (None, "mixed") or is_shaped
    )


def name_in_full(result: Result) -> str:
    """Name a result as in "4 KiB random writes at 16T/16Q"."""
    if result.job or result.load.rate:
        return name(result)
    text = f"{context([result]) or result.position.workload} at {depth(result)}"
    return text if result.phase == "measure" else f"{text}, in the phase {result.phase}"


def notes(results: list[Result]) -> list[Note | None]:
    return [one.note for one in results]


def yes_or_not(value: bool | None, word: str) -> str:
    return {True: "yes", False: f"not {word}", None: ""}[value]


def steadiness(verdict: SteadyStateResult | None) -> str:
    if verdict is None:
        return "not judged"
    word = "steady" if verdict.steady else "not steady"
    if verdict.rule == WHOLE_SWINGS:
        return f"{word} (over whole swings, drift {verdict.slope_excursion:.1%})"
    if verdict.range_excursion is None:
        return f"{word}: too few values with I/O for the {verdict.rule} rule"
    return (
        f"{word} ({verdict.rule}, values {verdict.window_start} to {verdict.window_end}: "
        f"range {verdict.range_excursion:.1%}, slope {verdict.slope_excursion:.1%})"
    )


def saturation(verdict: SteadyStateResult | None) -> str:
    if verdict is None:
        return "not judged"
    word = "saturated" if verdict.steady else "not saturated"
    if verdict.drive_writes is None:
        return f"{word}: measured without a verdict on preconditioning"
    drift = "" if verdict.slope_excursion is None else f", drift {verdict.slope_excursion:.1%}"
    way = "by the fast rule, " if verdict.rule == SATURATED_FAST else ""
    return f"{word} ({way}{number(verdict.drive_writes)} capacities written{drift})"


def swings(found: Swings) -> str:
    length = f"{'every' if found.is_regular else 'unevenly, about every'} {display.duration(found.period_s)}"
    shares = f"{found.low / found.mean - 1:+.0%} to {found.high / found.mean - 1:+.0%}"
    return f"from {number(found.low)} to {number(found.high)} IOPS ({shares}), {length}"


def erasure(done: Erasure | None) -> str:
    if done is None:
        return "none"
    if done.is_as_left:
        return "none: as the attempt before left it"
    if done.reused:
        return f"none: saturated by {done.reused.workload} in the run {done.reused.run}"
    return f"{done.method}, on {done.done_on}" if done.done_on else done.method
