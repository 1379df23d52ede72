"""Reading the journals of formats 1 and 2 as today's events.

Their imports have only lines of the kind `imported`. Each is a finished row: of a step, of one of its jobs, or of an
interval.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from ...module_utils.fio.metrics import Sides, Traffic
from ...module_utils.schema.events import Step

Line = dict[str, Any]

_LABELS = ("threads", "queue_depth", "read_pct", "access", "block_size", "size_mix", "load_options", "engine")
_NO_FIGURES = (
    *_LABELS,
    *("phase", "round", "step", "job", "together", "status", "notes", "cautions"),
    *("elapsed_s", "duration_s", "cpu_pct", "depth_achieved"),
)
_NO_TRAFFIC = Traffic().packed()
# The key under which a point keeps its step, until `add_steps` gives that a line of its own.
_ITS_STEP = "its_step"


def upgrade_event(event: Line) -> None:
    """Change the JSON of a journal's line in place, after `migrations.upgrade_event`."""
    if event["kind"] == "imported":
        _upgrade_imported(event)
    elif traffic := event.get("traffic"):
        # Format 1 has only the first two sides, the reads and the writes.
        event["traffic"] = traffic + [_NO_TRAFFIC] * (len(Sides._fields) - len(traffic))


def _upgrade_imported(event: Line) -> None:
    row = dict(event["row"])
    figures = {name: value for name, value in row.items() if name not in _NO_FIGURES and value is not None}
    event.update(step=row["step"], elapsed_s=row.get("elapsed_s"), duration_s=row.get("duration_s"))
    if event.get("is_interval"):
        event.update(kind="interval", figures=figures)
        return
    event.update(kind="point", status=row["status"], figures=figures or None, cpu_pct=row.get("cpu_pct"))
    event["job"] = None if row.get("job") == "total" else row.get("job")
    event["notes"] = [row["notes"]] if row.get("notes") else []
    event["cautions"] = str(row.get("cautions") or "").split()
    labels = {name: row.get(name) for name in _LABELS}
    event[_ITS_STEP] = {
        "kind": "step",
        "time": event["time"],
        "step": row["step"],
        "phase": row["phase"],
        "round": row["round"],
        "slot": row["step"],
        "labels": {**labels, "threads": labels["threads"] or 0, "access": labels["access"] or "", "range_bytes": 0},
        "source": event.get("source"),
        "together": row.get("together"),
    }


def add_steps(lines: Iterable[Line]) -> Iterator[Line]:
    """Yield the upgraded lines of a journal, with a step before the points of each imported one."""
    for number, own in itertools.groupby(lines, key=lambda line: line["step"] if _ITS_STEP in line else None):
        if number is None:
            yield from own
            continue
        points = list(own)
        jobs = {point["job"]: point[_ITS_STEP]["labels"] for point in points if point["job"]}
        yield {**points[0][_ITS_STEP], "jobs": jobs or None}
        yield from points


def times_earlier_samples(steps: list[Step]) -> bool:
    """Tell whether a sample from before the first of these steps has an `elapsed_s`, which is then negative.

    The tables of format 1 have those, and a rebuild keeps them. Its steps are known by their lack of a `ramp_s`.
    """
    return bool(steps) and all(step.ramp_s is None for step in steps)
