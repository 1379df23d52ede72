"""The fio options that define a step. Neither a campaign nor a template can change them."""

from __future__ import annotations

from ...module_utils.schema import fio_filename
from ..traces.iolog import Replay
from .steps import PlannedStep

_PATTERNS = {
    "random": {0: "randwrite", 100: "randread", None: "randrw"},
    "sequential": {0: "write", 100: "read", None: "rw"},
}


def options(step: PlannedStep, path: str, capacity: int, engine: str, seed: int, targets: int = 1) -> dict[str, str]:
    """Sizes are plain byte counts, because to fio `1MiB` is 1,000,000 bytes. `capacity` is each target's."""
    found = {
        "filename": fio_filename.escape(path),
        "allow_file_create": 0,
        "ioengine": engine,
        "direct": 1,
        **(_replay(step, step.replay, path) if step.replay else _synthetic(step, capacity, targets)),
        "iodepth": step.queue_depth,
        **_time(step),
        # fio 3.33 ignores the seed unless randrepeat is off.
        "randrepeat": 0,
        "randseed": seed,
        "thread": 1,
        "group_reporting": 1,
        "exitall_on_error": 1,
        "lat_percentiles": 1,
        "clat_percentiles": 0,
    }
    return {name: str(value) for name, value in found.items()}


def region_bytes(step: PlannedStep, capacity: int) -> int:
    """Return the distance between the threads of a sequential step, which would otherwise share their offsets."""
    grain = max(step.sizes) if len(step.sizes) == 1 else step.align
    return step.range_bytes(capacity) // grain // step.threads * grain


def least_bytes(step: PlannedStep, capacity: int) -> int:
    """Return what a step that ends by size must have moved."""
    if step.replay:
        return step.replay.total_bytes
    return _share_of_passes(step, capacity) * step.threads


def size_mix(sizes: dict[int, int]) -> str:
    return ":".join(f"{size}/{share}" for size, share in sizes.items())


def _replay(step: PlannedStep, replay: Replay, path: str) -> dict[str, object]:
    # When fio runs into the end of its log, it drops the I/Os in flight from its figures. `io_size` stops it first.
    limit = {"io_size": replay.total_bytes} if replay.parts == 1 else {}
    return {"replay_redirect": path, "rw": "rw", "bs": max(step.sizes), **limit, "numjobs": 1}


def _synthetic(step: PlannedStep, capacity: int, targets: int) -> dict[str, object]:
    """fio divides its sizes among the targets, and applies its offsets to each."""
    span = {name: size * (targets if name.endswith("size") else 1) for name, size in _range(step, capacity).items()}
    return {**_pattern(step), **step.shape, **span, "numjobs": step.threads}


def _share_of_passes(step: PlannedStep, capacity: int) -> int:
    """Return the bytes that each thread writes, in whole blocks.

    A pass is the whole capacity, also where the range is less.
    """
    block = max(step.sizes)
    return step.passes * (capacity // block) // step.threads * block


def _pattern(step: PlannedStep) -> dict[str, object]:
    patterns = _PATTERNS[step.access]
    found: dict[str, object] = {"rw": patterns.get(step.read_pct, patterns[None])}
    if step.read_pct not in patterns:
        found["rwmixread"] = step.read_pct
    found.update({"bs": max(step.sizes)} if len(step.sizes) == 1 else {"bssplit": size_mix(step.sizes)})
    if step.access == "random":
        found["blockalign"] = step.align
    return found


def _range(step: PlannedStep, capacity: int) -> dict[str, int]:
    if step.access == "random":
        return {"size": step.range_bytes(capacity)}
    region = region_bytes(step, capacity)
    if step.runtime_s is not None:
        return {"size": region, "offset_increment": region}
    # To cover everything, regions overlap by the few blocks that do not divide among the threads.
    whole_blocks = step.range_bytes(capacity) // max(step.sizes) * max(step.sizes)
    size = whole_blocks - region * (step.threads - 1)
    return {"size": size, "offset_increment": region, "io_size": max(size, _share_of_passes(step, capacity))}


def _time(step: PlannedStep) -> dict[str, object]:
    if step.runtime_s is None:
        return {}
    ramp = {"ramp_time": f"{round(step.ramp_s * 1000)}ms"} if step.ramp_s else {}
    return {"time_based": 1, "runtime": f"{round(step.runtime_s * 1000)}ms", **ramp}
