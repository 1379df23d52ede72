"""The rules that raise cautions: when a figure is not to be trusted, or does not mean what it seems to."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass, replace

from ...module_utils.precision import KEPT_RATE
from ...module_utils.schema import display
from ...module_utils.schema.events import DriveTraffic, Point
from ...module_utils.schema.labels import Labels
from ...module_utils.schema.survey import OVERWRITE
from ..cautions import Caution, Code, kind_of
from ..fio import bounds, shaping, syntax
from ..methods.integrity import INTEGRITY
from ..run.manifest import Manifest
from ..run.test_record import TestRecord
from . import host_limits
from .host_limits import CpuEvidence, LinkUse

_LEAST_DEPTH_SHARE, _MOST_DEPTH_SHARE = 0.9, 1.1
POISSON_DEVIATIONS = 4
_LEAST_IOPS_PER_THREAD = 25
_SYNCS = ("fsync=", "fdatasync=", "fsync_on_close=", "sync_file_range=")
_MOST_CACHED = 0.02
_LEAST_REACHING_SHARE = 0.95
# The drive's counts and fio's begin a moment apart, so they can differ by this share of a step's direct I/O.
_COUNTING_ERROR = 0.005
_NOTHING = DriveTraffic(0, 0)
_MOST_UNWRITTEN_PCT = 1
_MOST_UNWRITTEN_TRIMMED_PCT = 50
_LONGEST_PAUSE_MS = 100
_WIDEST_START_MS = 50
_MOST_STRETCH, _MOST_DELAY_S = 1.05, 0.1
_SHORTEST_REPLAY_S = 10
# fio draws each I/O's direction and size at random, so few of them may stray by some standard errors.
_STANDARD_ERRORS = 5
_READ_SHARE_ERROR = 0.03
_SIZE_ERROR = 0.05


@dataclass(frozen=True)
class Circumstances:
    """What is known of a measured load besides its labels and its figures.

    `step_s` is the length of its whole step. Of the `other_devices` that were started together with its own, only the
    `loaded_devices` were under load throughout. `cpus` has an item for each runner that made the load.
    An older journal has none, and only the `sampled_cpu_pct` of the telemetry. `links` are those of the whole step,
    and so are the `drive_traffic` and the bytes of its `buffered` and its `direct` jobs.
    """

    is_total: bool
    step_s: float
    steady: bool | None
    other_devices: int
    loaded_devices: int
    sampled_cpu_pct: float | None
    cpus: list[CpuEvidence]
    links: list[LinkUse]
    unwritten_pct: float | None
    waited_ms: float | None
    has_an_error: bool = False
    has_missed_swings: bool = False
    wants_responses: bool = True
    drive_traffic: DriveTraffic | None = None
    buffered: DriveTraffic = _NOTHING
    direct: DriveTraffic = _NOTHING


def assess_test(manifest: Manifest, test: TestRecord) -> list[Caution]:
    """Return the cautions on a whole test. They are about figures of speed, of which an integrity test has none."""
    if test.method == INTEGRITY:
        return []
    found = (
        *_check_method(manifest, test),
        *_check_erase(manifest, test),
        *_check_rig(manifest, test),
        *_check_options(test),
    )
    return [Caution(code, text) for code, text in found]


def mark_faulty_drives(manifest: Manifest) -> None:
    """Add a caution to each test on a drive that has a fault. It is never stored, since a later test may find that."""
    faulty = manifest.find_tests_on_faulty_drives()
    text = "Faulty drive: it did not keep its data or had media errors, so its speed counts for nothing."
    measured = (test for test in manifest.tests if test.method != INTEGRITY and (test.started or test.earlier))
    for test in (test for test in measured if test.id in faulty):
        test.cautions.append(Code.FAULTY_DRIVE.value)
        test.warnings.append(text)


def assess_import(*, is_rounded: bool) -> list[Caution]:
    """Return the cautions on a whole test that was imported."""
    found = [Caution(Code.IMPORTED, "Imported: how the drive was erased and preconditioned is unknown.")]
    if is_rounded:
        text = "Rounded: the figures come from fio's text or terse output, which rounds them."
        found.append(Caution(Code.ROUNDED, text))
    return found


def _check_method(manifest: Manifest, test: TestRecord) -> Iterator[tuple[Code, str]]:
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
    if test.filesystem:
        yield Code.FILE_SYSTEM, "File system: the figures describe the drive together with the file system on it."


def _check_erase(manifest: Manifest, test: TestRecord) -> Iterator[tuple[Code, str]]:
    drives, erase = [manifest.device_of(test, member.name) for member in test.prepared], test.erase
    if any(drive.entry.read_only for drive in drives):
        yield Code.UNKNOWN_STATE, "Unknown state: the drive is only read, and how it was last written is not known."
    elif erase is None and test.started is not None:
        yield Code.NOT_ERASED, "Not erased: the device was tested in the state it was found in."
    if test.reused:
        yield Code.REUSED, "Reused: the drive was not erased, since an earlier test had left it saturated."
    elif erase and not (erase.purge or erase.is_as_left) and any(drive.found.kind == "block" for drive in drives):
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


def _check_rig(manifest: Manifest, test: TestRecord) -> Iterator[tuple[Code, str]]:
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
        if slow := host_limits.check_slow_link(member.conditions):
            yield Code.SLOW_LINK, slow
            break


def _check_options(test: TestRecord) -> Iterator[tuple[Code, str]]:
    if test.data != "random":
        text = f"{test.data.capitalize()} data: a drive that compresses or deduplicates looks faster with it."
        yield Code.REUSED_DATA if test.data == "reused" else Code.COMPRESSIBLE_DATA, text
    if limits := shaping.limits_in(test.load_options):
        text = f"Rate limit: each of fio's threads was held to {' and '.join(limits)}, so the drive may be faster."
        yield Code.RATE_LIMIT, text
    if others := [option for option in test.load_options if option not in limits]:
        yield Code.CHANGED_LOAD, f"Changed load: fio ran with {' and '.join(others)}."
    if test.throttled:
        yield Code.THROTTLED, "Throttled: the drive slowed itself down because of its temperature."
    if test.engine == "null":
        yield Code.NULL_ENGINE, "Null engine: no I/O reached the device."


def assess_load(labels: Labels, point: Point, around: Circumstances) -> list[Caution]:
    """Return the cautions on what a runner measured of one job, or of the total of several."""
    found = [*_check_other_devices(around), *_check_labels(labels, point), *_check_syncs(labels, point)]
    found += [*_check_verdicts(labels), *_check_buffered_writes(labels)]
    found += _check_cache(labels, around)
    if not around.is_total:
        found += [*_check_rate(labels, point), *_check_trims(point, around.unwritten_pct)]
        found += _check_groups(labels, _offered_iops(labels, point))
    found += _check_timing(labels, point, wants_responses=around.wants_responses)
    if point.clock_set_s:
        found.append(
            Caution(Code.CLOCK_SET, f"the host's clock, by which fio timed it, jumped {point.clock_set_s:+g} s")
        )
    if labels.settled_in and around.steady is False:
        found.append(Caution(Code.NOT_STEADY, "its load had not become steady when the time for that ran out"))
    found += _check_ending(point, around)
    if labels.access == "trace":
        found += _check_replay(labels.recorded_span_s, around.step_s)
    is_paced = labels.arrival or labels.recorded_span_s or shaping.limits_in(shaping.from_text(labels.load_options))
    if not around.is_total and not is_paced:
        # A buffered writer spends its time in syncs, of which fio does not time the last.
        if not labels.writes_to_the_cache:
            found += _check_depth(labels.threads * (labels.queue_depth or 0), depth_achieved(point))
        found += _check_rounded_depth(labels, depth_achieved(point)) if labels.measured else ()
    found += _check_host(labels, point, around)
    if not around.is_total and labels.read_pct:
        found += _check_reads(around.unwritten_pct)
    # A step at a rate has pauses by design.
    if not labels.rate:
        found += _check_pause(around.waited_ms)
    return found


def assess_plan(labels: Labels) -> list[Caution]:
    """Return the cautions on a job that follow from its labels, and so are known before it has run."""
    found = [*_check_syncs(labels, None), *_check_verdicts(labels), *_check_buffered_writes(labels)]
    return [*found, *_check_groups(labels, labels.offered_iops or 0)]


def assess_imported_load(labels: Labels, point: Point, *, may_be_paced: bool, is_buffered: bool) -> list[Caution]:
    """Return the cautions on an imported job. What fio's output does not show raises none."""
    found: list[Caution] = []
    if not may_be_paced and (depth := round(depth_achieved(point), 2)):
        is_synchronous = (labels.engine or syntax.DEFAULT_ENGINE) in syntax.SYNCHRONOUS_ENGINES
        found += _check_depth(labels.threads * (1 if is_synchronous else labels.queue_depth or 0), depth)
    found += host_limits.check_mean_cpu(point.cpu_pct, None)
    if is_buffered:
        found.append(Caution(Code.CACHED, "its I/O was not direct, so it may have come from the page cache"))
    for limit in shaping.limits_in(shaping.from_text(labels.load_options)):
        found.append(Caution(Code.RATE_LIMIT, f"its rate was limited by {limit}"))
    return [*found, *_check_rate(labels, point), *_check_labels(labels, point), *_check_syncs(labels, point)]


def add_jobs(total: list[Caution], jobs: Mapping[str, list[Caution]]) -> list[Caution]:
    """Return the cautions on a total, and those on its jobs. What is wrong with a job is also wrong with the sum."""
    return total + [
        replace(one, text=f"{job}: {one.text}") for job, own in jobs.items() for one in own if one not in total
    ]


def assess_imported_total(jobs: Mapping[str, Point]) -> list[Caution]:
    """Return the cautions that the total of imported jobs has from them."""
    return [
        Caution(Code(code), f"the job {job} is marked {kind_of(code).words}")
        for job, point in jobs.items()
        for code in point.cautions or ()
        if code not in (Code.SEE_NOTES, Code.ROUNDED)
    ]


def check_rounding(*, is_rounded: bool) -> Iterator[Caution]:
    if is_rounded:
        yield Caution(Code.ROUNDED, "its figures are rounded, as fio prints them in text")


def check_attempt(test: TestRecord, labels: Labels) -> Iterator[Caution]:
    if labels.measured and test.earlier and (test.earlier.loads or test.as_left):
        drive = "as the attempt before had left it" if test.as_left else "that was prepared anew"
        yield Caution(Code.RESUMED, f"attempt {test.attempt} measured it, on a drive {drive}")


def check_start(spread_ms: float | None) -> Iterator[Caution]:
    if spread_ms is not None and spread_ms > _WIDEST_START_MS:
        yield Caution(Code.NOT_IN_STEP, f"the generators may have started {spread_ms:.0f} ms apart")


def depth_achieved(point: Point) -> float:
    """Return the I/Os in flight, which by Little's law are their rate times the time that each takes."""
    return _figure(point, "iops") * _figure(point, "lat_mean_us") / 1e6


def has_response_times(point: Point) -> bool:
    return bool(_figure(point, "response_mean_us"))


def _check_timing(labels: Labels, point: Point, *, wants_responses: bool) -> Iterator[Caution]:
    omission = "which leaves out the wait of the I/Os that came due during a stall"
    if labels.has_rate and not wants_responses:
        yield Caution(Code.FIO_LATENCY, f"as the campaign asks, its latency is fio's own, {omission}")
    elif labels.has_rate and not has_response_times(point):
        cause = "fio's counters could not be followed"
        if labels.unlimited:
            cause = f"the rate sets no limit on its {labels.unlimited}, and nothing says when those were due"
        yield Caution(Code.NO_RESPONSE_TIME, f"{cause}, so its latency is fio's own, {omission}")


def _check_ending(point: Point, around: Circumstances) -> Iterator[Caution]:
    if around.has_missed_swings:
        yield Caution(Code.IMPRECISE, "the step was shorter than the swings that the drive showed after it")
    if point.ending and point.ending.lacked:
        yield Caution(Code.IMPRECISE, f"the step ran out of time, and {point.ending.lacked}")
        if not around.has_an_error:
            yield Caution(Code.NOT_STEADY, "nothing shows that its mean would last")


def _check_other_devices(around: Circumstances) -> Iterator[Caution]:
    loaded, others = around.loaded_devices, around.other_devices
    if loaded < others:
        some = f"only {loaded} of the {others} other devices {'was' if loaded == 1 else 'were'}"
        who = some if loaded else "the other device was not" if others == 1 else "none of the other devices was"
        yield Caution(Code.NOT_ALL_TOGETHER, f"{who} under load throughout this step")


def _check_labels(labels: Labels, point: Point) -> Iterator[Caution]:
    """Hold the labels against the I/O that fio counted."""
    if (count := _figure(point, "iops") * (point.duration_s or 0)) >= 1:
        yield from _check_read_share(labels, point, count)
        yield from _check_sizes(labels, point, count)


def _check_read_share(labels: Labels, point: Point, count: float) -> Iterator[Caution]:
    read_iops = (point.figures or {}).get("read_iops")
    if labels.read_pct is None or read_iops is None:
        return
    labelled, found = labels.read_pct / 100, read_iops / _figure(point, "iops")
    if abs(found - labelled) > _READ_SHARE_ERROR + _STANDARD_ERRORS * math.sqrt(labelled * (1 - labelled) / count):
        yield Caution(Code.WRONG_LABEL, f"it is labelled {labelled:.0%} reads, and {found:.0%} of its I/Os were reads")


def _check_sizes(labels: Labels, point: Point, count: float) -> Iterator[Caution]:
    if labels.size_mix:
        shares = {size: percent / 100 for size, percent in syntax.parse_size_mix(labels.size_mix).items()}
    elif labels.block_size:
        shares = {labels.block_size: 1.0}
    else:
        return
    labelled = sum(size * share for size, share in shares.items())
    deviation = math.sqrt(sum((size - labelled) ** 2 * share for size, share in shares.items()))
    # At the end of a ramp, fio counts the I/Os in flight in one of its figures and not in the other.
    in_flight = (labels.threads or 1) * (labels.queue_depth or 1)
    allowed = labelled * (_SIZE_ERROR + in_flight / count) + _STANDARD_ERRORS * deviation / math.sqrt(count)
    found = _figure(point, "bytes_per_s") / _figure(point, "iops")
    if abs(found - labelled) > allowed:
        text = f"it is labelled with a mean size of {labelled:,.0f} bytes, and its I/Os had {found:,.0f}"
        yield Caution(Code.WRONG_LABEL, text)


def _check_syncs(labels: Labels, point: Point | None) -> Iterator[Caution]:
    """Not every version of fio times every kind of sync."""
    if point and (mean_us := (point.figures or {}).get("sync_lat_mean_us")) is not None:
        text = f"each sync took {mean_us / 1000:.3g} ms on average, which the latency of the writes leaves out"
        yield Caution(Code.SYNCS_APART, text)
    elif any(option.startswith(_SYNCS) for option in shaping.from_text(labels.load_options)):
        yield Caution(Code.SYNCS_APART, "the latency of its writes leaves out their syncs")


def _check_buffered_writes(labels: Labels) -> Iterator[Caution]:
    """The total of jobs that differ has no read share, and gets the cautions of each."""
    if labels.writes_to_the_cache and not shaping.has_syncs(_options_of(labels)):
        yield Caution(Code.BUFFERED_WRITES, "its writes went to the page cache, and their latency is that of the cache")


def _check_cache(labels: Labels, around: Circumstances) -> Iterator[Caution]:
    """Hold the buffered I/O of a job's step against what reached the drive beside the direct I/O."""
    if not labels.is_buffered or labels.read_pct is None:
        return
    if around.drive_traffic is None:
        if labels.read_pct or not shaping.has_syncs(_options_of(labels)):
            yield Caution(Code.CACHED, "its I/O was buffered, and nothing counts how much of it reached the drive")
        return
    counts = (astuple(one) for one in (around.drive_traffic, around.buffered, around.direct))
    for direction, whole, buffered, direct in zip(("read", "write"), *counts, strict=True):
        reached = max(0.0, whole - direct * (1 + _COUNTING_ERROR))
        if direction in shaping.directions_of(labels.read_pct) and reached < buffered * _LEAST_REACHING_SHARE:
            text = (
                f"only {reached / buffered:.0%} of the step's buffered {direction}s are known to have reached the drive"
            )
            yield Caution(Code.CACHED, text)


def _check_verdicts(labels: Labels) -> Iterator[Caution]:
    """A job without a read share trims, unless it is the total of several, which gets the cautions of each."""
    if not labels.measured or labels.read_pct in (None, 100):
        return
    if labels.follows_trims:
        yield Caution(Code.NOT_JUDGED, "the drive was trimmed before it, and so may no longer have been saturated")
    elif labels.is_unsettled:
        yield Caution(Code.NOT_JUDGED, "it writes in another way than the loads before it, and nothing let it settle")


def _check_rate(labels: Labels, point: Point) -> Iterator[Caution]:
    """Poisson arrivals stray from their rate by chance, and the last I/O of each thread may not have been due yet."""
    seconds = point.duration_s or 0
    due, done = _offered_iops(labels, point) * seconds, _figure(point, "iops") * seconds
    chance = POISSON_DEVIATIONS * math.sqrt(due) if labels.is_poisson else 0
    if done < due * KEPT_RATE - chance - 2 * labels.threads:
        text = f"it fell behind, with {done / due:.0%} of the offered I/Os"
        text += (
            ", which its own pauses may explain"
            if labels.has_pauses
            else ", so its waits would grow with a longer step"
        )
        yield Caution(Code.FELL_BEHIND, text)


def _check_groups(labels: Labels, offered_iops: float) -> Iterator[Caution]:
    """fio spaces the I/Os of each thread evenly, and all threads begin at the same moment."""
    if labels.threads > 1 and not labels.is_poisson and 0 < offered_iops < labels.threads * _LEAST_IOPS_PER_THREAD:
        text = (
            f"its {labels.threads} threads sent their I/Os together, every {labels.threads / offered_iops:.2g} s, "
            "so those waited for each other, and a stall between two groups was not seen"
        )
        yield Caution(Code.IN_GROUPS, text)


def _offered_iops(labels: Labels, point: Point) -> float:
    return labels.offered_iops or _iops_at_the_limit(labels, point)


def _iops_at_the_limit(labels: Labels, point: Point) -> float:
    """Return the IOPS that fio's own `rate` or `rate_iops` asks of a measured job, or 0 if they ask for none."""
    options = _options_of(labels)
    size = _figure(point, "bytes_per_s") / (_figure(point, "iops") or 1)
    if not (labels.measured and size) or labels.read_pct is None or "thinktime" in options:
        return 0
    limits = bounds.most_bytes_per_s(labels, options, size)
    directions = shaping.directions_of(labels.read_pct)
    return sum(limits[one] for one in directions) / size if limits.keys() >= set(directions) else 0


def _check_trims(point: Point, unwritten_pct: float | None) -> Iterator[Caution]:
    if _figure(point, "trim_iops") and unwritten_pct and unwritten_pct > _MOST_UNWRITTEN_TRIMMED_PCT:
        text = f"about {unwritten_pct:.0f}% of the range was unwritten by the end, and trims of that free nothing"
        yield Caution(Code.UNWRITTEN_TRIMS, text)


def _check_replay(recorded_span_s: float | None, took_s: float) -> Iterator[Caution]:
    if recorded_span_s is None and took_s < _SHORTEST_REPLAY_S:
        yield Caution(Code.REPLAY_TIMING, f"the replay was over in {took_s:.3g} s, too soon for a drive to settle")
    if recorded_span_s is not None and took_s > recorded_span_s * _MOST_STRETCH + _MOST_DELAY_S:
        text = f"the replay fell behind: it took {took_s:.4g} s for a trace of {recorded_span_s:.4g} s"
        yield Caution(Code.REPLAY_TIMING, text)


def _check_depth(asked: int, achieved: float) -> Iterator[Caution]:
    if achieved < asked * _LEAST_DEPTH_SHARE:
        yield Caution(Code.LOW_DEPTH, f"the depth achieved was {achieved:.3g} of {asked}")


def _check_rounded_depth(labels: Labels, achieved: float) -> Iterator[Caution]:
    """Before 3.39, fio's io_uring engines round each thread's depth up to a power of two."""
    depth = labels.queue_depth or 1
    if depth & (depth - 1) and achieved > labels.threads * depth * _MOST_DEPTH_SHARE:
        text = (
            f"its depth was {achieved / labels.threads:.3g} and not {depth}, as with io_uring before fio 3.39; "
            "use a power of two, or the engine libaio"
        )
        yield Caution(Code.WRONG_LABEL, text)


def _check_host(labels: Labels, point: Point, around: Circumstances) -> Iterator[Caution]:
    """The total of several jobs gets the cautions of each, since they may differ in their rates and their CPUs."""
    if not around.cpus:
        yield from host_limits.check_mean_cpu(point.cpu_pct, around.sampled_cpu_pct)
    if around.is_total:
        return
    if labels.recorded_span_s is not None:
        kept_its_rate = not any(_check_replay(labels.recorded_span_s, around.step_s))
    else:
        kept_its_rate = bool(_offered_iops(labels, point)) and not any(_check_rate(labels, point))
    yield from host_limits.check_cpus(around.cpus, kept_its_rate=kept_its_rate)
    if not kept_its_rate:
        yield from host_limits.check_links(around.links, point.figures or {})


def _check_reads(unwritten_pct: float | None) -> Iterator[Caution]:
    if unwritten_pct and unwritten_pct > _MOST_UNWRITTEN_PCT:
        text = f"about {unwritten_pct:.0f}% of the range was still unwritten, and reads of it do not reach the flash"
        yield Caution(Code.UNWRITTEN_READS, text)


def _check_pause(waited_ms: float | None) -> Iterator[Caution]:
    if waited_ms and waited_ms > _LONGEST_PAUSE_MS:
        yield Caution(Code.PAUSE_BEFORE, f"the device was idle for {waited_ms:.0f} ms before this step, unplanned")


def _options_of(labels: Labels) -> dict[str, str]:
    return dict(option.split("=", 1) for option in shaping.from_text(labels.load_options))


def _figure(point: Point, name: str) -> float:
    """Return a figure for use in a calculation, in which one that was not measured counts as 0."""
    return (point.figures or {}).get(name) or 0
