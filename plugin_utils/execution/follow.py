"""Following a runner on its host as its journal grows, and collecting its files when it has ended.

Its folder is reached through plain commands, since a module for each poll would cost far more.
"""

from __future__ import annotations

import base64
import errno
import fcntl
import json
import os
import shlex
import time
import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import PurePath, PurePosixPath, PureWindowsPath
from typing import Any

from ...module_utils.operations.runner import RunnerOptions
from ...module_utils.runner import workdir
from ...module_utils.runner.main import REPLY
from ...module_utils.schema import display
from ...module_utils.schema.codec import decode
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.events import DriveState, End, Event, Interval, Progress, Sample, StepStart
from ...module_utils.schema.requests import Answer, Request
from ...module_utils.system import lease, locks
from ..campaign.switches import Switch
from ..plan import names
from ..results import recording, rows, store
from ..results.columns import RUNNING, Row
from ..run import journals, playbook_process, remaining
from ..run.activity import RunnerNote
from ..run.folder import RunFolder, command_log_path
from ..run.journals import time_of_event
from ..run.manifest import Manifest
from ..run.test_record import Generator, PhaseCost, TestRecord
from . import transport
from .power_cycle import Connection, PowerCycle

# Lines come ever more rarely, up to this.
_FIRST_QUIET_S, _LONGEST_QUIET_S = 60, 3600

# Polls come ever more rarely, so that a short test is seen at work too.
_FIRST_POLL_S, _LONGEST_POLL_S = 3, 15
_WATCHED_FIGURES = ("iops", "bytes_per_s", "lat_mean_us", "lat_max_us")
_GONE = "ssdlab-gone"
_SWITCH_LOCK = ".switch.lock"
# A host that is shutting down ends commands before it ends connections.
_PAUSES_S = (2, 8)


class RunningTest:
    """The state of a running test. `step`, `interval` and `progress` are the latest. `temperatures` are by drive."""

    def __init__(self, manifest: Manifest, test: TestRecord, generator: Generator | None) -> None:
        self.test = test
        self.step: StepStart | None = None
        self.interval: Interval | None = None
        self.progress: Progress | None = None
        self.end: End | None = None
        self.temperatures: dict[str, float] = {}
        self._generator = generator.name if generator else None
        self._steps: dict[int, StepStart] = {}
        self._phase_of_interval: str | None = None
        self._began: float | None = None
        self._identity: Row = {**manifest.identity_of(test), "generator": generator.name if generator else None}

    @property
    def phase(self) -> str:
        if progress := self.progress:
            return f"{progress.phase}, {progress.work}" + (f" {progress.share:.0%}" if progress.share else "")
        if self.step is None:
            return ""
        return f"{self.step.phase}, round {self.step.round}" if self.step.round > 1 else self.step.phase

    @property
    def temperature(self) -> float | None:
        return max(self.temperatures.values(), default=None)

    def time_left(self) -> list[PhaseCost]:
        if self.progress:
            return list(self.test.costs.values())[-1:]
        return remaining.costs_left(self.test, self._phase_of_interval, self.interval)

    def to_note(self, news_at: float) -> RunnerNote:
        """Return where it stands, by what was new at that time. Figures of a step that is over are not among that."""
        interval = self.interval if self.interval and self.step and self.interval.step == self.step.step else None
        figures = {name: interval.figures[name] for name in _WATCHED_FIGURES} if interval else {}
        labels = self.step.labels if self.step and not self.progress else None
        return RunnerNote(
            test=self.test.id,
            generator=self._generator,
            phase=self.phase,
            load=labels.describe_load() if labels else None,
            figures={**figures, "temperature_c": self.temperature},
            interval_s=interval.duration_s if interval else 0.0,
            time=news_at,
            time_left=self.time_left(),
        )

    def take(self, event: Event) -> Row | None:
        """Take in the journal's next event, and return its row if it is an interval or a sample."""
        if isinstance(event, StepStart) and not event.skipped:
            self.step, self._began = event, self._began or event.time
            # A step's last interval can come after the next has begun.
            self._steps = dict([*self._steps.items(), (event.step, event)][-16:])
        elif isinstance(event, Sample):
            if event.drive and event.temperature_c is not None:
                self.temperatures[event.drive] = event.temperature_c
            elapsed_s = None if self._began is None else round(event.time - self._began, 3)
            phase = self.step.phase if self.step else None
            place: Row = {"time": time_of_event(event), "elapsed_s": elapsed_s, "phase": phase}
            return {**self._identity, **vars(event), **place}
        elif isinstance(event, Progress):
            self.progress, self.interval = event, None
        elif isinstance(event, End):
            self.end = event
        elif isinstance(event, Interval) and (step := self._steps.get(event.step)):
            self.interval, self._phase_of_interval = event, step.phase
            return {
                **self._identity,
                **rows.step_columns(step),
                **rows.span_columns(event),
                "status": RUNNING,
                "shortened": self.test.shortened,
                "in_result": False,
                "time": time_of_event(event),
                "temperature_c": self.temperature,
            }
        return None


def announcement(manifest: Manifest, test: TestRecord) -> str:
    tests = [other for other in manifest.tests if other.host == test.host]
    own = [other.id for other in tests]
    words = [test.title]
    if test.shortened:
        words.append("shortened")
    if test.attempt > 1:
        words.append(f"attempt {test.attempt}")
    if test.earlier and test.earlier.loads:
        words.append(f"keeping {display.count(len(test.earlier.loads), 'finished load')}")
    if test.reused or test.as_left:
        words.append("not erased")
    elif test.erase and test.erase.not_reused:
        words.append(f"erased since {test.erase.not_reused}")
    cost, later = remaining.costs_left(test), remaining.costs_waiting(manifest.campaign, tests)
    in_all = f", and all that is left on this host takes {remaining.describe_time([*cost, *later])}" if later else ""
    return (
        f"[{own.index(test.id) + 1}/{len(own)}] {', '.join(words)}. It takes {remaining.describe_time(cost)}{in_all}."
    )


class ProgressLines:
    """Tell where the test stands whenever nothing has been said for a while."""

    def __init__(self, title: str, say: Callable[[str], None]) -> None:
        self._title = title
        self._say = say
        self._said_at, self._quiet_s = time.monotonic(), _FIRST_QUIET_S

    def tell(self, live: RunningTest) -> None:
        if live.end or not (live.interval or live.progress) or time.monotonic() - self._said_at < self._quiet_s:
            return
        self._said_at, self._quiet_s = time.monotonic(), min(_LONGEST_QUIET_S, self._quiet_s * 4)
        if (interval := live.interval) is None:
            self._say(f"{self._title} is in the pass {live.phase}.")
        else:
            heat = "" if live.temperature is None else f" and {live.temperature:.0f} °C"
            left = remaining.describe_time(live.time_left())
            self._say(
                f"{self._title} is {display.duration(interval.elapsed_s)} into the phase {live.phase}, "
                f"at {interval.figures['iops']:,.0f} IOPS{heat}. The rest takes {left}."
            )


class GoneError(LabError):
    """The host answered, and has no folder for the test."""


@dataclass(frozen=True)
class Host:
    """What Ansible lends: a shell on the host, the `runner` module, and the terminal.

    `shell` returns all that a command line printed. It and `start_runner` raise UnreachableError in the end.
    `publish` takes the intervals of a test that is running. `switches` reads those of its devices from the inventory.
    Only a host that is reached by SSH has a `connection`. `process` is the playbook that lends it.
    `show` takes where a runner stands, for `ssdlab status`.
    """

    name: str
    shell: Callable[[str], str]
    start_runner: Callable[[RunnerOptions], object]
    say: Callable[[str], None]
    publish: Callable[[list[Row]], None] | None = None
    switches: Callable[[], dict[str, Switch]] = dict
    connection: Connection | None = None
    process: str | None = None
    show: Callable[[RunnerNote], None] | None = None


def _run_folder_on(manifest: Manifest, host: str) -> PurePath:
    rig = manifest.rig(host)
    path = PureWindowsPath if rig.platform["os"] == "windows" else PurePosixPath
    return path(rig.work_dir, "runs", f"{manifest.run_id}-{manifest.nonce}")


def lease_path(manifest: Manifest, host: str) -> PurePath:
    return _run_folder_on(manifest, host) / names.host_folder(host) / lease.NAME


class RemoteTest:
    """One runner on a host, as the controller follows it.

    `rebooted` and `is_full` are what the host last said of itself, and `request` is what the runner waits for.
    """

    def __init__(
        self, run: RunFolder, manifest: Manifest, test: TestRecord, generator: Generator | None, host: Host
    ) -> None:
        rig = manifest.rig(host.name)
        self._is_windows = rig.platform["os"] == "windows"
        name = test.folder + (f"-{test.generators.index(generator) + 1}" if generator else "")
        self.folder = _run_folder_on(manifest, host.name) / name
        self.test, self.generator = test, generator
        self.live = RunningTest(manifest, test, generator)
        self._publish = host.publish
        self._progress = ProgressLines(test.title + (f", {generator.name}" if generator else ""), host.say)
        self.rebooted = self.is_full = False
        self.request: Request | None = None
        self.python, self._host, self._log = rig.python, host, command_log_path(run, host.name)
        self._local, self._playbooks = run.raw(test, generator), manifest.playbooks
        self._read_to, self._news_at = 0, time.time()
        self._holder: str | None = None

    @classmethod
    def on_host(cls, run: RunFolder, manifest: Manifest, test: TestRecord, host: Host) -> list[RemoteTest]:
        """Return the test's runners on this host."""
        own = [generator for generator in test.generators if generator.host == host.name]
        return [cls(run, manifest, test, generator, host) for generator in (own if test.generators else [None])]

    def poll(self, wait_s: float) -> bool:
        """Copy what is new in the journal, so that it outlives the host. Return whether there is more to come."""
        self._local.mkdir(parents=True, exist_ok=True)
        news, samples, progress = list[Row](), list[Row](), self.live.progress
        with (self._local / workdir.JOURNAL).open("a+b") as copy:
            offset = os.fstat(copy.fileno()).st_size
            reply: workdir.PollReply = self._ask("follow", f"--offset={offset}", f"--wait={wait_s:g}")
            self._check_holder(reply.get("holder"))
            # Another playbook may be collecting the same test.
            fcntl.flock(copy, fcntl.LOCK_EX)
            known = os.fstat(copy.fileno()).st_size
            copy.write(base64.b64decode(reply["data"])[known - offset :])
            copy.seek(self._read_to)
            for line in (line for line in copy if line.endswith(b"\n")):
                self._read_to += len(line)
                if (event := journals.parse(line)) and (row := self.live.take(event)) and self._read_to > known:
                    (samples if isinstance(event, Sample) else news).append(row)
            if not reply["running"]:
                os.fsync(copy.fileno())
            for table, new in (("intervals", news), ("telemetry", samples)):
                if new and reply["running"]:
                    store.add_running(self._local, new, table)
        self.rebooted, self.is_full = reply["rebooted"], reply["full"]
        self.request = decode(Request, request) if (request := reply.get("request")) else None
        self._progress.tell(self.live)
        if news or self.live.progress != progress:
            self._news_at = time.time()
        if self._host.show:
            self._host.show(self.live.to_note(self._news_at))
        if news and reply["running"] and self._publish:
            self._publish(news)
        return bool(reply["running"] or reply["more"])

    def _check_holder(self, holder: str | None) -> None:
        """Leave a host that another playbook has taken from this one. One that only collects never had it."""
        self._holder, process = holder, self._host.process
        if holder and holder != process and process in self._playbooks and not playbook_process.has_ended(holder):
            raise transport.TakenOverError(self._host.name, holder)

    def serve(self) -> None:
        """Go through the power cut that the runner asks for, unless another playbook is doing that."""
        with (self._local / _SWITCH_LOCK).open("ab") as lock:
            if not locks.acquire(lock.fileno()):
                time.sleep(_FIRST_POLL_S)
            elif self.poll(0) and self.request:
                host, switch = self._host, self._host.switches().get(self.test.device)
                PowerCycle(self, switch, host.connection, self._log, host.say).serve(self.request)

    def answer(self, answer: Answer) -> None:
        if self.request:
            self._ask("answer", f"--wish={self.request.wish}", f"--answer={json.dumps(asdict(answer))}")

    def await_request(self) -> Request | None:
        while self.poll(_LONGEST_POLL_S) and not self.request:
            pass
        return self.request

    def await_host(self) -> None:
        self._host.shell("true")

    def resume(self, answer: Answer) -> None:
        self._ask("resume", f"--answer={json.dumps(asdict(answer))}")

    def why_unfinished(self) -> str:
        if self.rebooted:
            return "the host rebooted during the test"
        if self.is_full:
            return f"the runner ended without finishing the test, and the disk of {self.folder} is full"
        return "the runner ended without finishing the test: it was killed, or its host went down"

    def fetch_raw(self) -> None:
        place: list[int] | None = [0, 0]
        while place:
            reply: workdir.Fetched = self._ask("fetch", f"--file={place[0]}", f"--offset={place[1]}")
            for piece in reply["pieces"]:
                with (self._local / PurePosixPath(piece["name"]).name).open("r+b" if piece["offset"] else "wb") as copy:
                    copy.seek(piece["offset"])
                    copy.write(zlib.decompress(base64.b64decode(piece["data"])))
                    copy.flush()
                    os.fsync(copy.fileno())
            place = reply["next"]

    def read_drive_state(self) -> DriveState | None:
        state = self._ask("state")["state"]
        return decode(DriveState, state) if state else None

    def stop(self) -> None:
        self._ask("stop")

    def remove(self, *, is_last: bool) -> None:
        """The lease goes with a host's last test. A runner of an earlier version knows of none."""
        is_leaving = is_last and self._holder and self._holder == self._host.process
        self._ask("remove", *([f"--leaving={self._holder}"] if is_leaving else []))

    def _ask(self, command: str, *options: str) -> Any:
        """Return the JSON with which the runner's program answers a command."""
        program = str(self.folder / workdir.PROGRAM)
        words = [self.python, "-I", program, command, str(self.folder), *options]
        line = (
            transport.windows_command(words, needs=program, otherwise=_GONE) if self._is_windows else shlex.join(words)
        )
        for pause_s in (0, *_PAUSES_S):
            time.sleep(pause_s)
            printed = self._host.shell(line)
            _, found, rest = printed.partition(REPLY)
            if not found and (_GONE in printed or f"{workdir.PROGRAM}': [Errno {errno.ENOENT}]" in printed):
                raise GoneError(f"{self.folder} is not on the host")
            try:
                reply = json.JSONDecoder().raw_decode(rest)[0]
            except ValueError:
                continue
            if "error" in reply:
                raise LabError(reply["error"])
            return reply
        said = "its reply was cut short" if found else printed.strip()[-300:]
        raise LabError(f"the runner in {self.folder} did not answer: {said}")


def follow(run: RunFolder, remotes: list[RemoteTest], *, stop: bool = False) -> list[RemoteTest]:
    """Return when all have ended, with those whose folders are gone. They are stopped when the run is."""
    running, gone, wait_s = list(remotes), [], 0.0
    told: list[RemoteTest] = []
    while running:
        for remote in list(running):
            try:
                if (stop or run.stop_path.exists()) and remote not in told:
                    told.append(remote)
                    remote.stop()
                if not remote.poll(wait_s / len(running)):
                    running.remove(remote)
                elif remote.request and remote not in told:
                    remote.serve()
            except GoneError:
                running.remove(remote)
                gone.append(remote)
        wait_s = min(_LONGEST_POLL_S, max(_FIRST_POLL_S, wait_s * 1.25))
    return gone


def collect(run: RunFolder, test_id: str, host: Host) -> None:
    """If this fails, what was copied so far still reaches the tables. The host's copy goes last."""
    manifest = run.part_for(run.host_of(test_id))
    test = manifest.test(test_id)
    remotes = RemoteTest.on_host(run, manifest, test, host)
    others = [one for one in map(manifest.test, test.together) if one.left_on and not journals.has_ended(run.raw(one))]
    # A runner that died has not said how it left its drive. Only a playbook that saw it die can still tell.
    was_watched = test.playbook == manifest.playbook and manifest.playbooks[-1] == host.process
    was_watched = was_watched and test.host not in manifest.missing
    try:
        # Its rows say which of the others ran beside it, which takes their whole journals.
        follow(run, [one for other in others for one in RemoteTest.on_host(run, manifest, other, host)])
        # Generators would wait in vain for one that never started.
        gone = follow(run, remotes, stop=not all(generator.started for generator in test.generators))
        present = [one for one in remotes if one not in gone]
        for one in present:
            one.fetch_raw()
            if one.live.end is None and was_watched:
                recording.note_drive_state(run, test_id, one.read_drive_state())
    except LabError:
        if host.name == test.left_on[-1]:
            recording.conclude(run, test_id)
        raise
    why = next((one.why_unfinished() for one in present if one.rebooted or one.live.end is None), None)
    rebooted = any(one.rebooted for one in present)
    recording.note_collected(run, test_id, host.name, why, rebooted=rebooted)
    is_last = not run.part_for(test.host).is_under_way
    for one in present:
        one.remove(is_last=is_last)
    run.close_if_over(test.host)
    if gone:
        raise LabError(f"{gone[0].folder} is not on the host")
