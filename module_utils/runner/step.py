"""One step from its held fio to its point."""

from __future__ import annotations

import math
import signal
import threading
import time
from dataclasses import replace
from pathlib import Path

from ..fio import groups, metrics, output
from ..schema import display, events
from ..schema.errors import LabError
from ..schema.events import Figures, JobFigures, Status
from ..schema.job_file import TIME_OF_DAY
from ..schema.spec import Job
from . import response
from .barrier import Barrier
from .counters import Offsets
from .host_watch import HostWatch, PcieWatch
from .intervals import IntervalTraffic, Sampler
from .journal import Journal
from .limits import Bounds, Budget, TargetSizes
from .page_cache import TrafficWatch
from .process import Dump, FioProcess
from .schedule import ScheduledStep
from .stalls import StallWatch

# What a busy host may take from the release to a thread's first I/O.
_START_S = 0.5
_SHORTEST_S = 0.1
# A time service corrects less than this by degrees, which moves the monotonic clock too.
_LEAST_CLOCK_STEP_S = 0.1
# How long fio may stay silent when it has been told to end a step that cannot count.
_ENDING_S = 5.0
# The share of a job's I/Os by which fio's count of them and its count of their bytes may disagree.
_COUNTING_ERROR = 0.01


class StepRun:
    """A step whose fio has started and waits.

    After `release`, its own thread follows fio, so the caller is free for the next handover.
    `settled` is set when an open-ended step may be ended, or when its I/O is over.
    `breach` says why the step cannot count, whatever fio makes of it.
    """

    def __init__(
        self,
        scheduled: ScheduledStep,
        fio: FioProcess,
        job_file: Path,
        journal: Journal,
        sizes: TargetSizes,
        budget: Budget,
        pcie_watch: PcieWatch,
        traffic_watch: TrafficWatch,
    ) -> None:
        self.scheduled = scheduled
        self.step = scheduled.step
        self.fio = fio
        self.status: Status = "failed"
        self.reason = ""
        self.figures: Figures = {}
        self.figures_of_jobs: list[Figures] = []
        self.seconds = 0.0
        self.settled = fio.may_end
        self.clock_started_at = fio.await_clock(self.step.loading_s) if self.step.lead_s else None
        self.released_at = 0.0
        self._job_file = job_file
        self._journal = journal
        self._sizes = sizes
        self._budget = budget
        self._pcie = pcie_watch
        self._traffic = traffic_watch
        fio.on_io_end = traffic_watch.end
        self._host: HostWatch | None = None
        self._bounds = Bounds(self.step)
        self.breach: str | None = None
        self._tracker = scheduled.tracker if scheduled.tracker and scheduled.tracker.by_interval else None
        self._step_tracker = scheduled.step_tracker
        self._stopped_as: Status | None = None
        self._stopped_at = float("inf")
        self._sampler: Sampler | None = None
        self._thread: threading.Thread | None = None
        self._offset_s = 0.0
        self._wall_origin = self._time_of_day_offset = 0.0
        self._lateness_ms: float | None = None
        self._responses: response.ResponseTimes | None = None
        self._stalls = {job.name or "": StallWatch(job.labels) for job in self.step.jobs}

    @property
    def is_open_ended(self) -> bool:
        return self._tracker is not None or self._step_tracker is not None

    def is_due(self) -> bool:
        """Tell whether an open-ended step has used up the time that the graded writes before it have left."""
        if not (self._tracker and self._tracker.graded_s):
            return False
        return time.monotonic() - self.released_at >= max(_SHORTEST_S, self.step.timed_s - self._tracker.graded_s)

    def pin(self) -> None:
        """Put the threads on their CPUs, once they wait at the hold. Doing so early keeps it out of the handover."""
        self._host = self._host or HostWatch(self.step, self.fio, self.fio.pin_threads(), self._pcie)

    def release(self, phase_began: float | None, due: float | None, barrier: Barrier | None) -> None:
        self.pin()
        self._traffic.start(self.step.ramp_s)
        self.fio.release()
        self._lateness_ms = barrier.lateness_ms() if barrier else None
        self.released_at = time.monotonic()
        self._time_of_day_offset = time.time() - self.released_at
        self._wall_origin = self._journal.now() + self.step.ramp_s
        origin = self.released_at + self.step.ramp_s
        self._offset_s = origin - (phase_began or self.released_at)
        self._sampler = Sampler(self.step, self.fio, origin, self._inspect, self._end_if_the_clock_was_set)
        self._sampler.on_glance = self._take_glance if self._tracker else None
        waited_ms = round((self.released_at - due) * 1000, 1) if due else None
        self._thread = threading.Thread(target=self._follow, args=(self._sampler, waited_ms), daemon=True)
        self._thread.start()
        if self._host:
            self._host.start(origin)

    def measure_responses(self, offsets: Offsets) -> None:
        """Begin to follow the jobs that have a rate, in a step that has just been released."""
        if response.find_rated_jobs(self.step):
            self._responses = response.ResponseTimes(self.step, self.fio.pid, offsets, self.fio.io_ended)

    def stop(self, status: Status) -> None:
        """End the step now. With the status `ok`, that is as planned."""
        if not self.fio.io_ended.is_set() and self._stopped_as is None:
            self._stopped_as, self._stopped_at = status, time.monotonic()
            self.fio.stop()

    def cancel(self) -> None:
        """Drop a step that was never released."""
        self.fio.cancel()
        self._job_file.unlink()

    def discard(self) -> None:
        """Remove the files of a step that is over."""
        for path in self._job_file.parent.glob(f"{self.step.name}.*"):
            path.unlink()

    def join(self, timeout: float | None) -> bool:
        """Tell whether the step's outcome is known."""
        if self._thread:
            self._thread.join(timeout)
        return not (self._thread and self._thread.is_alive())

    def looks_sound(self) -> bool:
        """Tell whether the I/O ended as it should, as far as can be told before fio prints its totals."""
        if any(output.reports_error(line) for line in self.fio.notices):
            return False
        if self._stopped_as is not None or self.step.runtime_s is None:
            return self._stopped_as in (None, "ok")
        return self.fio.io_ended_at - self.released_at >= self.step.ramp_s + self.step.runtime_s * 0.9

    def bytes_per_s(self) -> float | None:
        """Return the rate so far of the busier direction."""
        if self._sampler is None or not self._sampler.intervals.sampled_at:
            return None
        intervals = self._sampler.intervals
        return max(work.size for work in intervals.totals) / intervals.sampled_at

    def _follow(self, sampler: Sampler, waited_ms: float | None) -> None:
        step = self.step
        try:
            begun = events.StepStart(
                time=self._wall_origin - step.ramp_s,
                step=step.number,
                phase=self.scheduled.phase,
                round=step.round,
                slot=step.slot,
                labels=step.labels,
                lateness_ms=self._lateness_ms,
                ramp_s=step.ramp_s,
                runtime_s=step.runtime_s,
                least_bytes=sum(job.least_bytes for job in step.jobs),
                jobs=step.labels_by_job,
            )
            self._journal.write(begun)
            if self._budget.limits_writes and (rate := sampler.first_write_rate()) is not None:
                self._budget.note_first_rate(step.number, rate)
            for interval in sampler.while_running():
                self._record(interval)
            self._conclude(sampler, waited_ms)
        except Exception as error:  # The test must end, with its reason, whatever went wrong here.
            self.status, self.reason = "failed", f"the runner could not record the step: {error}"
            self.stop("failed")
            self.fio.wait()

    def _inspect(self, dump: Dump) -> None:
        """End the step if its drive has shrunk, or if fio goes on past the step's bounds."""
        self.breach = self.breach or self._sizes.loss() or self._bounds.excess(dump.document)
        if self.breach:
            self.stop("failed")

    def _take_glance(self, iops: float, seconds: float) -> None:
        if self._tracker and not self._tracker.is_over:
            self._tracker.take_glance(iops, seconds)

    def _end_if_the_clock_was_set(self) -> None:
        """End an overdue step whose fio would go on until a clock that was set back has caught up."""
        if not (set_s := self._find_clock_set_s()):
            return
        self.stop("ok")
        # A thread that spins until its next I/O is due heeds no signal. If the clock went back by more than the step
        # has run, the step fails in any case, so nothing is gained by waiting for that thread.
        if -set_s > time.monotonic() - self.released_at:
            self.fio.timeout_s = min(self.fio.timeout_s, _ENDING_S)

    def _record(self, interval: IntervalTraffic, *, is_tail: bool = False) -> None:
        if self.breach and self._sizes.loss():
            return  # fio counts a read past a drive's end as done.
        seconds = interval.end - interval.start
        is_sliver = is_tail and seconds < self.step.interval_s / 2
        tracker, value = self._tracker, None
        if self._has_its_verdict and is_sliver:
            return  # The moment between the verdict and the stop counts in the point alone.
        if tracker and not tracker.is_over and not is_sliver:
            # Dumps come a few milliseconds to either side of the boundary.
            value = tracker.take_interval(interval.figures, seconds, self.step.interval_s / 100)
        traffic = self._for_the_total(interval.traffic)
        jobs = {
            job.name: JobFigures(metrics.compute_figures(*sides), self._for_the_total(sides))
            for job, sides in zip(self.step.jobs, interval.jobs)
            if job.name and not _is_in_its_ramp(job, interval)
        }
        responses = self._responses.since_last(interval.jobs) if self._responses else None
        watched = zip(self._stalls.items(), interval.jobs)
        stalls = {name: watch.take(sides, seconds, is_last=is_tail) for (name, watch), sides in watched}
        event = events.Interval(
            step=self.step.number,
            time=self._wall_origin + interval.end,
            elapsed_s=round(self._offset_s + interval.end, 3),
            duration_s=round(seconds, 6),
            figures=interval.figures,
            value=value,
            traffic=traffic,
            boundary=round(interval.end / self.step.interval_s) if traffic else None,
            jobs=jobs or None,
            stalls_s={name: stall for name, stall in stalls.items() if stall is not None},
        )
        self._journal.write(response.add_to_event(event, self.step, responses))
        if self._step_tracker and not self._step_tracker.is_over and not is_sliver:
            self._step_tracker.take(event)
        if self._has_its_verdict:
            self.settled.set()

    @property
    def _has_its_verdict(self) -> bool:
        return any(tracker and tracker.is_over for tracker in (self._tracker, self._step_tracker))

    def _conclude(self, sampler: Sampler, waited_ms: float | None) -> None:
        final = sampler.final_dump()
        exit_status = self.fio.wait()
        self._keep_raw(final)
        status, notes, group = self._assess(final, exit_status)
        self.breach = self.breach or self._sizes.loss()
        if self.breach:
            status, notes = "failed", [self.breach, *(notes if status == "failed" else [])]
        if (set_s := self._find_clock_set_s()) and status == "failed":
            notes = [f"the host's clock, by which fio timed the step, jumped {set_s:+g} s", *notes]
        point = events.Point(self._journal.now(), self.step.number, status, notes, waited_ms=waited_ms)
        if final and group and group.runtime_s:
            seconds = self._measured_s(final.document)
            for interval in sampler.rest(final, seconds + self._find_ramp_overrun_s(group, seconds)):
                self._record(interval, is_tail=True)
            point = replace(point, elapsed_s=round(self._offset_s + seconds, 3), duration_s=seconds)
            if status == "ok":
                point = self._with_figures(point, final.document, group, seconds)
                point = replace(point, ending=self._step_tracker.conclude()) if self._step_tracker else point
                self.figures, self.seconds = point.figures or {}, seconds
                self.figures_of_jobs = [job.figures for job in (point.jobs or {}).values()]
        host = self._host.conclude(final.document if final and point.figures else None) if self._host else None
        self._journal.write(replace(point, time=self._journal.now(), clock_set_s=set_s, host=host))
        self.status, self.reason = status, "; ".join(notes[:3])

    def _measured_s(self, document: output.Document) -> float:
        """Return the time from when the first job was measured until the last had ended.

        A job that sleeps past the step's end does not prolong it, and one that syncs does.
        """
        step, times = self.step, map(groups.runtime_s, document["jobs"])
        limits_s = [
            step.runtime_s if step.rests and step.runtime_s and not job.labels.writes_to_the_cache else math.inf
            for job in step.jobs
        ]
        return max(job.lag_s + min(own_s, limit_s) for job, own_s, limit_s in zip(step.jobs, times, limits_s) if own_s)

    def _find_ramp_overrun_s(self, total: groups.JobGroup, seconds: float) -> float:
        """Return how long a stall has kept fio in its ramp. That time is in the intervals, and not in fio's own."""
        step = self.step
        late_s = self.fio.io_ended_at - self.released_at - step.ramp_s - seconds
        has_stalled = (total.columns()["lat_max_us"] or 0) / 1e6 >= late_s > max(_SHORTEST_S, step.interval_s / 10)
        return late_s if step.ramp_s and has_stalled and not step.rests else 0.0

    def _find_clock_set_s(self) -> float | None:
        set_s = time.time() - time.monotonic() - self._time_of_day_offset
        goes_by_it = self.step.job_file.options.get("clocksource") == TIME_OF_DAY
        return round(set_s, 3) if goes_by_it and abs(set_s) > _LEAST_CLOCK_STEP_S else None

    def _with_figures(
        self, point: events.Point, document: output.Document, total: groups.JobGroup, seconds: float
    ) -> events.Point:
        """Spread each job's I/O over the step's `seconds`. Unless all end together, its row has its own time."""
        jobs, parts = {}, []
        ends_together = self.step.runtime_s and not any(job.labels.writes_to_the_cache for job in self.step.jobs)
        for job, reported in zip(self.step.jobs, document["jobs"]):
            own_s = groups.runtime_s(reported)
            own = groups.sides(reported, own_s)
            parts.append(metrics.Sides(*(side.scaled(own_s / seconds) for side in own)))
            sides, duration_s = (parts[-1], None) if ends_together else (own, own_s)
            if job.name:
                cpu_pct = reported["usr_cpu"] + reported["sys_cpu"]
                jobs[job.name] = JobFigures(
                    metrics.compute_figures(*sides), self._for_the_total(sides), cpu_pct, duration_s
                )
        summed = metrics.summed(parts)
        figures = metrics.compute_figures(*summed) if jobs or self.step.rests else total.columns()
        traffic = self._for_the_total(summed)
        responses = self._responses.of_whole_step(parts, seconds) if self._responses else None
        point = replace(point, figures=figures, cpu_pct=total.cpu_pct, traffic=traffic, jobs=jobs or None)
        point = replace(point, drive_traffic=self._traffic.conclude())
        return response.add_to_event(point, self.step, responses)

    def _for_the_total(self, traffic: metrics.Sides) -> list[str] | None:
        """Return the packed histograms if this runner is one of several generators, whose total needs them."""
        return None if self._lateness_ms is None else [side.packed() for side in traffic]

    def _assess(self, final: Dump | None, exit_status: int) -> tuple[Status, list[str], groups.JobGroup | None]:
        """fio can exit 0 without I/O, and fail with `error: 0`, so its exit status and its output both count."""
        stopped = self._stopped_as is not None
        # On a busy host, a thread can still be returning when fio has printed its totals and frees its memory.
        if exit_status == -signal.SIGSEGV and self.fio.has_done_all:
            exit_status = 0
        notices = [line for line in self.fio.notices if not (stopped and output.reports_signal(line))]
        ending = f"fio was killed by signal {-exit_status}" if exit_status < 0 else f"fio exited with {exit_status}"
        group = self._total(final.document, notices) if final else None
        if self.fio.is_hung:
            silence = display.duration(self.fio.timeout_s)
            return (
                "failed",
                [f"fio or the device hung: nothing was heard for {silence}, so the watchdog ended it"],
                None,
            )
        if self._stopped_as not in (None, "ok"):
            return "interrupted", ["the step was stopped before its end"], group if exit_status >= 0 else None
        if group is None or exit_status < 0:
            return "failed", [f"{ending} and left no result", *notices], None
        if group.status != "ok":
            return "failed", group.warnings, group
        # fio exits with 128 after a signal.
        if exit_status not in ((0, 128) if stopped else (0,)):
            return "failed", [ending, *notices], group
        if not self.fio.was_held:
            problem = "a thread of fio did not start, or did not wait for its turn after the step before"
            return "failed", [problem, *notices], group
        reported = final.document["jobs"] if final else []
        if shortfalls := [text for text in map(self._shortfall, self.step.jobs, reported) if text]:
            return "failed", [*shortfalls, *notices], group
        return "ok", group.warnings, group

    def _total(self, document: output.Document, notices: list[str]) -> groups.JobGroup | None:
        """Return all jobs together, or None if fio's output lacks any of them."""
        if len(document.get("jobs", [])) != len(self.step.jobs):
            return None
        may_be_short = self._stopped_as is not None or "exitall" in self.step.job_file.options
        try:
            return groups.sum_jobs(document, notices, stopped_early=may_be_short)
        except LabError:
            return None

    def _shortfall(self, job: Job, totals: groups.Job) -> str | None:
        step = self.step
        moved = sum(totals[direction]["io_bytes"] for direction in metrics.DIRECTIONS)
        if moved < job.least_bytes:
            return f"fio moved {moved:,} of {job.least_bytes:,} bytes"
        # At the end of a ramp, fio counts the I/Os in flight in one of its figures and not in the other.
        ios = sum(groups.ios(totals[direction]) for direction in metrics.DIRECTIONS)
        whole_ios = ios * (1 - _COUNTING_ERROR) - 2 * job.labels.threads * (job.labels.queue_depth or 1)
        # `bs` is the least size of a job, except in a replay, where it is the largest.
        least_size = 0 if job.labels.access == "trace" else int(totals.get("job options", {}).get("bs", 0))
        if moved < whole_ios * least_size:
            return f"fio's {ios:,} I/Os moved only {moved:,} bytes, as when a drive has been shorter for a time"
        each_s = min(step.runtime_s or 0, self._stopped_at - self.released_at - step.ramp_s - _START_S)
        each_s += min(0.0, self._find_clock_set_s() or 0.0)
        # The group's run time is that of its longest job, but `job_runtime` is the sum over all.
        if totals["job_runtime"] / 1000 < (job.labels.threads - 0.5) * each_s:
            return "some of fio's threads ended early, so the load was less than asked"
        return None

    def _keep_raw(self, final: Dump | None) -> None:
        if final:
            self._job_file.with_suffix(".json").write_bytes(final.text.encode())
        if self.fio.notices:
            self._job_file.with_suffix(".txt").write_bytes("".join(f"{line}\n" for line in self.fio.notices).encode())


def _is_in_its_ramp(job: Job, interval: IntervalTraffic) -> bool:
    """Tell whether a job with a longer ramp than the others did I/O in this interval that fio has not counted."""
    margin_s = (interval.end - interval.start) / 10
    return job.ramp_s > 0 and interval.end - margin_s > job.lag_s - job.ramp_s and interval.start + margin_s < job.lag_s
