"""Figures, loads and verdicts as people read them."""

from __future__ import annotations

from ...module_utils.schema import display
from ...module_utils.schema.erasure import Erasure
from ...module_utils.schema.verdicts import SteadyStateResult
from ...module_utils.steady_state import SATURATED_FAST
from ..jobs import shaping
from ..jobs.workloads import TOTAL
from ..runs.cautions import Note
from ..tables.columns import Row, Value

NUMERIC = ("IOPS", "MB/s", "Mean ms", "p99 ms", "Max ms")


def number(value: Value, divisor: float = 1) -> str:
    """Three significant digits or more, and nothing for what was not measured."""
    if not isinstance(value, int | float):
        return ""
    scaled = value / divisor
    return f"{scaled:,.0f}" if abs(scaled) >= 99.95 or scaled == 0 else f"{scaled:#.3g}"


def figures(row: Row) -> tuple[str, ...]:
    """Return the figures that NUMERIC names, as text."""
    latencies = (number(row[column], 1000) for column in ("lat_mean_us", "lat_p99_us", "lat_max_us"))
    return (number(row["iops"]), number(row["bytes_per_s"], 1e6), *latencies)


def depth(row: Row) -> str:
    return f"{row['threads'] or '?'}T/{row['queue_depth'] or '?'}Q"


def outstanding(row: Row) -> int:
    """0 where an imported result does not say."""
    return int(str(row["threads"] or 0)) * int(str(row["queue_depth"] or 0))


def direction(row: Row) -> str:
    return {"0": "write", "100": "read"}.get(str(row["read_pct"]), "") if row["access"] != "trace" else ""


def mix(row: Row) -> str:
    return f"{row['read_pct']}/{100 - int(str(row['read_pct']))}"


def block(row: Row) -> str:
    return f"{int(str(row['block_size'])) / 1024:g} KiB"


def load(row: Row) -> str:
    """Return what tells a step from the others of its phase."""
    if row["method"] in ("snia-iops", "snia-latency"):
        return f"{block(row)} {direction(row) or mix(row)}"
    name = str(row["load"] or f"{depth(row)} {direction(row)}".strip())
    return name if row["job"] in (None, TOTAL) else f"{name}, {row['job']}"


def pattern(row: Row) -> str:
    """Return a matrix's load without its threads, depth and rate."""
    return str(row["load"]).removesuffix(f", at {row['rate']}").removesuffix(f", {depth(row)}")


def result(row: Row) -> str:
    """Return what tells an average from the others of its test."""
    name = load(row) if row["phase"] == "measure" else f"{row['phase']}, {load(row)}"
    limits = shaping.limits_in(str(row["load_options"] or ""))
    if row["load"]:
        limits = [limit for limit in limits if not limit.startswith("thinktime")]
    return f"{name} at {' and '.join(limits)}" if limits else name


def subject(rows: list[Row]) -> str | None:
    """Say what some results have in common, as in "4 KiB random writes", or return None if they have nothing."""

    def shared(column: str) -> Value:
        values = {row[column] for row in rows}
        return values.pop() if len(values) == 1 else None

    if not rows:
        return None
    if shared("access") == "trace":
        return f"Replay of {rows[0]['workload']}"
    is_shaped = any(
        row["job"] or row["size_mix"] or row["read_pct"] is None or row["access"] in (None, "mixed") for row in rows
    )
    if is_shaped or any(row["load"] and row["load_options"] for row in rows):
        name, job = shared("workload"), shared("job")
        return ", ".join(str(part) for part in (name, job) if part not in (None, TOTAL)) if name else None
    size, access, reads = shared("block_size"), shared("access"), shared("read_pct")
    kind = "I/O" if reads is None else f"{direction(rows[0])}s" if direction(rows[0]) else f"{mix(rows[0])} I/O"
    text = " ".join(str(part) for part in (size and display.size(int(str(size))), access, kind) if part)
    return text[0].upper() + text[1:] if size or access else None


def described(row: Row) -> str:
    """Name a result in full, as in "4 KiB random writes at 16T/16Q"."""
    if row["job"] or row["rate"]:
        return result(row)
    name = f"{subject([row]) or row['workload']} at {depth(row)}"
    return name if row["phase"] == "measure" else f"{name}, in the phase {row['phase']}"


def notes(rows: list[Row]) -> list[Note | None]:
    return [Note(str(row["notes"]), str(row["cautions"] or "").split()) if row["notes"] else None for row in rows]


def yes_or_not(value: bool | None, word: str) -> str:
    return {True: "yes", False: f"not {word}", None: ""}[value]


def steadiness(verdict: SteadyStateResult | None) -> str:
    if verdict is None:
        return "not judged"
    word = "steady" if verdict.steady else "not steady"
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


def erasure(done: Erasure | None) -> str:
    if done is None:
        return "none"
    if done.reused:
        return f"none: saturated by {done.reused.workload} in the run {done.reused.run}"
    return f"{done.method}, on {done.done_on}" if done.done_on else done.method
