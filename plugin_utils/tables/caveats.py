"""When a figure is not to be trusted, or does not mean what it seems to."""

from __future__ import annotations

import math
import re

from ...module_utils.schema import display
from ...module_utils.schema.survey import OVERWRITE
from ..jobs import shaping
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from .columns import Row

SHORTENED = "Shortened method: these figures are not comparable with published reviews."
NOT_STEADY = "Not steady: the phase that is judged ended before it had settled."
NOT_SATURATED = "Not saturated: too little was written, or IOPS still drifted, so writes may yet become slower."
IMPORTED = "Imported: how the drive was erased and preconditioned is unknown."

_LEAST_DEPTH_SHARE = 0.9
_MOST_CPU_PCT = 90
_MOST_CACHED = 0.02
_MOST_UNWRITTEN_PCT = 1
_LONGEST_PAUSE_MS = 100
_WIDEST_START_MS = 50
_MOST_STRETCH = 1.05
_SHORTEST_REPLAY_S = 10


# A few words for each kind of note on a step, by a phrase in it.
_TAGS = {
    "the depth achieved": "low depth",
    "the host may be the limit": "host CPU",
    "was still unwritten": "unwritten reads",
    "was idle for": "pause before",
    "may have started": "not in step",
    "the replay": "replay timing",
    "was not direct": "cached",
    "its rate was limited": "rate limit",
    "it is labelled": "wrong label",
    "other devices were under load": "not all together",
    "each sync took": "syncs apart",
}


def tags(warnings: list[str], notes: list[str]) -> list[str]:
    """Return a test's warnings and its steps' notes, short enough to stand beside a number."""
    of_warnings = (re.split("[:,]", warning)[0] for warning in warnings)
    of_notes = (
        tag for note in notes for tag in [tag for words, tag in _TAGS.items() if words in note] or ["see notes"]
    )
    return list(dict.fromkeys([*(tag[0].lower() + tag[1:] for tag in of_warnings), *of_notes]))


def of_test(manifest: Manifest, test: TestRecord) -> list[str]:
    on_file = manifest.device_of(test).found.kind == "file"
    drives = [manifest.device_of(test, member.name) for member in test.prepared]
    links = [(member.conditions.get("pcie_link"), member.conditions.get("pcie_link_best")) for member in test.prepared]
    link, best = next((pair for pair in links if pair[0] != pair[1]), links[0])
    not_resized = next((member.layout.note for member in test.prepared if member.layout.note), None)
    is_served_by_samba = test.clients and manifest.hosts[test.host].platform["os"] == "linux"
    cache_bytes = test.volume.design.server_cache_bytes if test.volume and is_served_by_samba else 0
    trace = manifest.trace_of(test)
    ran = test.started is not None
    effect = "may not return the flash to its never-written state"
    if test.erase and test.erase.method == OVERWRITE:
        effect = "leaves all of its flash written, and what lies in its spare flash as it was"
    rejected = "; ".join(test.erase.rejected or ()) if test.erase else ""
    lost = max(member.layout.lost_bytes or 0 for member in test.prepared)
    limits = shaping.limits_in("; ".join(test.load_options))
    others = [option for option in test.load_options if option not in limits]
    conditions = {
        SHORTENED: test.shortened,
        NOT_STEADY: test.steady is False,
        NOT_SATURATED: test.saturated is False,
        "Synthetic trace: it was generated, not recorded from a real system.": bool(trace and trace.synthetic),
        "File target: the figures describe a file system and whatever lies under it, not a drive.": on_file,
        "Not erased: the device was tested in the state it was found in.": ran and test.erase is None,
        "Reused: the drive was not erased, since an earlier test had left it saturated.": bool(test.reused),
        f"No purge: the drive was erased by {test.erase and test.erase.method}, which {effect}.": (
            test.erase is not None
            and not test.reused
            and not test.erase.purge
            and any(drive.found.kind == "block" for drive in drives)
        ),
        f"Another erase: the drive rejected the one that was planned ({rejected}).": bool(rejected),
        f"Lost capacity: the drive did not take its whole size back, and is {lost:,} bytes short of it.": bool(lost),
        "Shared drive: it has other namespaces, so the capacity and the spare flash are not the drive's own.": any(
            drive.survey.neighbours for drive in drives
        ),
        f"Not resized, so the rest of the drive was left unwritten instead: {not_resized}.": bool(not_resized),
        "Together: other devices of the host were tested at the same time, and shared its CPUs and buses.": bool(
            test.together
        ),
        f"Server's cache: Samba may keep {display.decimal_size(cache_bytes)} in the page cache, and the files have "
        f"only {display.decimal_size(test.layout.capacity)}.": cache_bytes > test.layout.capacity * _MOST_CACHED,
        f"Slow link: the drive's PCIe link ran at {link}, and it can do {best}.": link != best,
        f"{test.data.capitalize()} data: a drive that compresses or deduplicates looks faster with it.": test.data
        != "random",
        f"Rate limit: each of fio's threads was held to {' and '.join(limits)}, so the drive may be faster.": bool(
            limits
        ),
        f"Changed load: fio ran with {' and '.join(others)}.": bool(others),
        "Throttled: the drive slowed itself down because of its temperature.": test.throttled,
        "Null engine: no I/O reached the device.": test.engine == "null",
    }
    return [caveat for caveat, applies in conditions.items() if applies]


def of_point(
    *, depth_asked: int, depth: float, cpu_pct: float, host_cpu_pct: float, unwritten_pct: float, waited_ms: float
) -> list[str]:
    conditions = {
        f"the depth achieved was {depth:.3g} of {depth_asked}": depth < depth_asked * _LEAST_DEPTH_SHARE,
        f"fio's threads used {cpu_pct:.0f}% of a core each, so the host may be the limit": cpu_pct > _MOST_CPU_PCT,
        f"the host's CPUs were {host_cpu_pct:.0f}% busy, so the host may be the limit": host_cpu_pct > _MOST_CPU_PCT,
        f"about {unwritten_pct:.0f}% of the range was still unwritten, and reads of it do not reach the flash": (
            unwritten_pct > _MOST_UNWRITTEN_PCT
        ),
        f"the device was idle for {waited_ms:.0f} ms before this step, unplanned": waited_ms > _LONGEST_PAUSE_MS,
    }
    return [caveat for caveat, applies in conditions.items() if applies]


def of_syncs(row: Row) -> list[str]:
    mean_us = row.get("sync_lat_mean_us")
    if not isinstance(mean_us, float):
        return []
    return [f"each sync took {mean_us / 1000:.3g} ms on average, which the latency of the writes leaves out"]


def of_start(spread_ms: float | None) -> list[str]:
    return [f"the generators may have started {spread_ms or 0:.0f} ms apart"] * ((spread_ms or 0) > _WIDEST_START_MS)


def of_replay(recorded_span_s: float | None, took_s: float) -> list[str]:
    if recorded_span_s is None:
        return [f"the replay was over in {took_s:.3g} s, too soon for a drive to settle"] * (
            took_s < _SHORTEST_REPLAY_S
        )
    is_late = took_s > recorded_span_s * _MOST_STRETCH + 1
    return [f"the replay fell behind: it took {took_s:.4g} s for a trace of {recorded_span_s:.4g} s"] * is_late


def still_unwritten(share: float, capacities_written: float, access: str) -> float:
    """Return the share of an erased device that is expected to be unwritten after some more writes."""
    return share * math.exp(-capacities_written) if access != "sequential" else max(0.0, share - capacities_written)
