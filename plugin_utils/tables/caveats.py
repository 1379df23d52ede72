"""When a figure is not to be trusted, or does not mean what it seems to."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ...module_utils.schema import display
from ...module_utils.schema.survey import OVERWRITE
from ..jobs import shaping
from ..runs.cautions import Caution, Code
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from .columns import Row, number

IMPORTED = Caution(Code.IMPORTED, "Imported: how the drive was erased and preconditioned is unknown.")
ROUNDED = Caution(Code.ROUNDED, "Rounded: the figures come from fio's text or terse output, which rounds them.")

_LEAST_DEPTH_SHARE = 0.9
_LEAST_RATE_SHARE = 0.97
_POISSON_DEVIATIONS = 4
_MOST_CPU_PCT = 90
_MOST_CACHED = 0.02
_MOST_UNWRITTEN_PCT = 1
_MOST_UNWRITTEN_TRIMMED_PCT = 50
_LONGEST_PAUSE_MS = 100
_WIDEST_START_MS = 50
_MOST_STRETCH, _MOST_DELAY_S = 1.05, 0.1
_SHORTEST_REPLAY_S = 10


def of_test(manifest: Manifest, test: TestRecord) -> list[Caution]:
    found = (*_of_method(manifest, test), *_of_erase(manifest, test), *_of_rig(manifest, test), *_of_load(test))
    return [Caution(code, text) for code, text in found]


def _of_method(manifest: Manifest, test: TestRecord) -> Iterator[tuple[Code, str]]:
    if test.shortened:
        yield Code.SHORTENED_METHOD, "Shortened method: these figures are not comparable with published reviews."
    if test.steady is False:
        yield Code.NOT_STEADY, "Not steady: the phase that is judged ended before it had settled."
    if test.saturated is False:
        text = "Not saturated: too little was written, or IOPS still drifted, so writes may yet become slower."
        yield Code.NOT_SATURATED, text
    if (trace := manifest.trace_of(test)) and trace.synthetic:
        yield Code.SYNTHETIC_TRACE, "Synthetic trace: it was generated, not recorded from a real system."
    if manifest.device_of(test).found.kind == "file":
        text = "File target: the figures describe a file system and whatever lies under it, not a drive."
        yield Code.FILE_TARGET, text


def _of_erase(manifest: Manifest, test: TestRecord) -> Iterator[tuple[Code, str]]:
    drives, erase = [manifest.device_of(test, member.name) for member in test.prepared], test.erase
    if any(drive.entry.read_only for drive in drives):
        yield Code.UNKNOWN_STATE, "Unknown state: the drive is only read, and how it was last written is not known."
    elif erase is None and test.started is not None:
        yield Code.NOT_ERASED, "Not erased: the device was tested in the state it was found in."
    if test.reused:
        yield Code.REUSED, "Reused: the drive was not erased, since an earlier test had left it saturated."
    elif erase and not erase.purge and any(drive.found.kind == "block" for drive in drives):
        effect = "may not return the flash to its never-written state"
        if erase.method == OVERWRITE:
            effect = "leaves all of its flash written, and what lies in its spare flash as it was"
        yield Code.NO_PURGE, f"No purge: the drive was erased by {erase.method}, which {effect}."
    if erase and erase.rejected:
        text = f"Another erase: the drive rejected the one that was planned ({'; '.join(erase.rejected)})."
        yield Code.ANOTHER_ERASE, text
    if lost := max(member.layout.lost_bytes or 0 for member in test.prepared):
        text = f"Lost capacity: the drive did not take its whole size back, and is {lost:,} bytes short of it."
        yield Code.LOST_CAPACITY, text
    if any(drive.survey.neighbours for drive in drives):
        text = "Shared drive: it has other namespaces, so the capacity and the spare flash are not the drive's own."
        yield Code.SHARED_DRIVE, text
    if why := next((member.layout.note for member in test.prepared if member.layout.note), None):
        yield Code.NOT_RESIZED, f"Not resized, so the rest of the drive was left unwritten instead: {why}."


def _of_rig(manifest: Manifest, test: TestRecord) -> Iterator[tuple[Code, str]]:
    if test.together:
        text = "Together: other devices of the host were tested at the same time, and shared its CPUs and buses."
        yield Code.TOGETHER, text
    is_served_by_samba = test.clients and manifest.hosts[test.host].platform["os"] == "linux"
    cache_bytes = test.volume.design.server_cache_bytes if test.volume and is_served_by_samba else 0
    if cache_bytes > test.layout.capacity * _MOST_CACHED:
        cache, files = display.decimal_size(cache_bytes), display.decimal_size(test.layout.capacity)
        text = f"Server's cache: Samba may keep {cache} in the page cache, and the files have only {files}."
        yield Code.SERVERS_CACHE, text
    for member in test.prepared:
        link, best = member.conditions.get("pcie_link"), member.conditions.get("pcie_link_best")
        if link != best:
            yield Code.SLOW_LINK, f"Slow link: the drive's PCIe link ran at {link}, and it can do {best}."
            break


def _of_load(test: TestRecord) -> Iterator[tuple[Code, str]]:
    if test.data != "random":
        text = f"{test.data.capitalize()} data: a drive that compresses or deduplicates looks faster with it."
        yield Code.REUSED_DATA if test.data == "reused" else Code.COMPRESSIBLE_DATA, text
    if limits := shaping.limits_in("; ".join(test.load_options)):
        text = f"Rate limit: each of fio's threads was held to {' and '.join(limits)}, so the drive may be faster."
        yield Code.RATE_LIMIT, text
    if others := [option for option in test.load_options if option not in limits]:
        yield Code.CHANGED_LOAD, f"Changed load: fio ran with {' and '.join(others)}."
    if test.throttled:
        yield Code.THROTTLED, "Throttled: the drive slowed itself down because of its temperature."
    if test.engine == "null":
        yield Code.NULL_ENGINE, "Null engine: no I/O reached the device."


def of_point(
    *, depth_asked: int, depth: float, cpu_pct: float, host_cpu_pct: float, unwritten_pct: float, waited_ms: float
) -> Iterator[Caution]:
    if depth < depth_asked * _LEAST_DEPTH_SHARE:
        yield Caution(Code.LOW_DEPTH, f"the depth achieved was {depth:.3g} of {depth_asked}")
    if cpu_pct > _MOST_CPU_PCT:
        yield Caution(Code.HOST_CPU, f"fio's threads used {cpu_pct:.0f}% of a core each, so the host may be the limit")
    if host_cpu_pct > _MOST_CPU_PCT:
        yield Caution(Code.HOST_CPU, f"the host's CPUs were {host_cpu_pct:.0f}% busy, so the host may be the limit")
    if unwritten_pct > _MOST_UNWRITTEN_PCT:
        text = f"about {unwritten_pct:.0f}% of the range was still unwritten, and reads of it do not reach the flash"
        yield Caution(Code.UNWRITTEN_READS, text)
    if waited_ms > _LONGEST_PAUSE_MS:
        yield Caution(Code.PAUSE_BEFORE, f"the device was idle for {waited_ms:.0f} ms before this step, unplanned")


def of_syncs(row: Row) -> Iterator[Caution]:
    if isinstance(mean_us := row.get("sync_lat_mean_us"), float):
        text = f"each sync took {mean_us / 1000:.3g} ms on average, which the latency of the writes leaves out"
        yield Caution(Code.SYNCS_APART, text)


def of_rate(row: Row) -> Iterator[Caution]:
    """Poisson arrivals stray from their rate by chance, and the last I/O of each thread may not have been due yet."""
    due, done = (number(row, column) * number(row, "duration_s") for column in ("offered_iops", "iops"))
    chance = _POISSON_DEVIATIONS * math.sqrt(due) if row.get("arrival") == "poisson" else 0
    if done < due * _LEAST_RATE_SHARE - chance - 2 * number(row, "threads"):
        text = f"it fell behind, with {done / due:.0%} of the offered I/Os, and its latency leaves out their wait"
        yield Caution(Code.FELL_BEHIND, text)


def of_trims(unwritten_pct: float) -> Iterator[Caution]:
    if unwritten_pct > _MOST_UNWRITTEN_TRIMMED_PCT:
        text = f"about {unwritten_pct:.0f}% of the range was unwritten by the end, and trims of that free nothing"
        yield Caution(Code.UNWRITTEN_TRIMS, text)


def of_start(spread_ms: float | None) -> Iterator[Caution]:
    if spread_ms is not None and spread_ms > _WIDEST_START_MS:
        yield Caution(Code.NOT_IN_STEP, f"the generators may have started {spread_ms:.0f} ms apart")


def of_replay(recorded_span_s: float | None, took_s: float) -> Iterator[Caution]:
    if recorded_span_s is None and took_s < _SHORTEST_REPLAY_S:
        yield Caution(Code.REPLAY_TIMING, f"the replay was over in {took_s:.3g} s, too soon for a drive to settle")
    if recorded_span_s is not None and took_s > recorded_span_s * _MOST_STRETCH + _MOST_DELAY_S:
        text = f"the replay fell behind: it took {took_s:.4g} s for a trace of {recorded_span_s:.4g} s"
        yield Caution(Code.REPLAY_TIMING, text)
