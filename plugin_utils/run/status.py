"""Where a run stands: what each of its hosts and drives is doing, and what mends it if that is nothing."""

from __future__ import annotations

import shlex
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ...module_utils.schema import display
from . import activity, closing, outline, playbook_process, remaining
from .activity import HostNote, PlaybookNote, RunnerNote
from .folder import RunFolder
from .outline import RunOutline
from .test_record import PhaseCost, TestOutline

RunState = Literal["working", "finishing", "no playbook", "stopped", "incomplete", "merged", "over"]
# A host that is `unattended` may still be running its test, and will start no other.
HostState = Literal["out of reach", "no answer", "idle", "unattended", "working", "incomplete", "done"]

# A host answers a poll after 15 s at the most, and its figures wait for the next.
_LATE_S = 45.0
_NO_ANSWER_S = 90.0
_TASKS = {
    "erase": "erasing",
    "format": "formatting",
    "driver": "changing the driver",
    "volume": "building the volume",
    "collect": "collecting",
    "publish": "publishing",
    "restore": "restoring",
}
# These tasks can take long without a word from the host.
_SILENT_TASKS = ("publish", "restore_power")


@dataclass(frozen=True)
class DriveStatus:
    """A drive or a volume, or one `generator` on it. It has `figures` only while they are current.

    `figures_age_s` is the time since any came. `left` is what its running test still takes.
    """

    name: str
    tests: int
    done: int
    unsuccessful: int
    test: TestOutline | None
    generator: str | None
    doing: str
    load: str | None
    figures: dict[str, float | None]
    figures_age_s: float | None
    left: list[PhaseCost]


@dataclass(frozen=True)
class HostStatus:
    """`silent_s` is the time since the host last answered. `left` is what all its tests still take."""

    name: str
    state: HostState
    silent_s: float | None
    drives: list[DriveStatus]
    left: list[PhaseCost]


@dataclass(frozen=True)
class Remedy:
    problem: str
    command: str

    def describe(self) -> str:
        return f"{self.problem}:\n  {self.command}"


@dataclass(frozen=True)
class RunStatus:
    run: RunFolder
    outline: RunOutline
    state: RunState
    hosts: list[HostStatus]
    remedies: list[Remedy]

    def describe(self) -> str:
        words = {
            "working": "is under way",
            "finishing": "has ended its tests, and its playbook is finishing",
            "no playbook": "is unfinished, and has no playbook",
            "stopped": "is stopped",
            "incomplete": "has ended, and is incomplete",
            "merged": "was merged from other runs",
            "over": "is over",
        }
        where = f" in {playbook_process.describe(self.outline.playbooks[-1])}" if self.state == "working" else ""
        tests = self.outline.tests
        done = f"{sum(test.has_succeeded for test in tests)} of {display.count(len(tests), 'test')}"
        return f"Run {self.outline.run_id} {words[self.state]}{where}: {done} done."


def find(run: RunFolder) -> RunStatus:
    found, playbook = outline.read(run), activity.read_playbook(run)
    process = found.playbooks[-1] if found.playbooks else None
    is_alive = process is not None and activity.is_at_work(run, process)
    if found.merged_from:
        return RunStatus(run, found, "merged", [], [])
    # A test that has found a fault in its drive has not succeeded either, and yet leaves nothing to resume.
    is_complete = all(test.has_succeeded for test in found.tests) and not found.missing
    is_complete = is_complete or (all(test.is_final for test in found.tests) and run.manifest().is_complete)
    state: RunState = "over" if is_complete else "stopped" if found.stopped else "incomplete"
    if found.is_unfinished or is_alive or activity.lacks_its_end(run):
        state = "no playbook" if not is_alive else "working" if found.is_unfinished else "finishing"
    by_host: dict[str, list[TestOutline]] = defaultdict(list)
    for test in found.tests:
        by_host[test.host].append(test)
    # A run has no notes of a playbook that only stops it, or that an earlier version runs.
    observer = _Observer(run, found, playbook if playbook and playbook.process == process else None, is_alive)
    hosts = [observer.observe(host, tests) for host, tests in by_host.items()]
    hosts += [HostStatus(host, "out of reach", None, [], []) for host in found.missing if host not in by_host]
    return RunStatus(run, found, state, hosts, list(_list_remedies(run, state, hosts, playbook)))


class _Observer:
    def __init__(self, run: RunFolder, found: RunOutline, playbook: PlaybookNote | None, is_alive: bool) -> None:
        self._run, self._found, self._playbook, self._is_alive = run, found, playbook, is_alive
        self._its_hosts = set(playbook.hosts) if playbook else set()

    def observe(self, host: str, tests: list[TestOutline]) -> HostStatus:
        note = activity.read_host(self._run, host)
        now = time.time()
        state = self._judge(host, tests, note, now)
        runners = list(note.runners.values()) if note else []
        by_drive: dict[str, list[TestOutline]] = defaultdict(list)
        for test in tests:
            by_drive[test.device].append(test)
        preparing = self._describe_task(note) if state == "working" else ""
        if any(test.status == "running" for test in tests) or (note and note.task == "restore"):
            due = None
        else:
            due = next((test.batch_in(self._found.campaign) for test in tests if test.status == "pending"), None)
        drives = [one for own in by_drive.values() for one in self._observe_drive(own, state, runners, due, preparing)]
        longest = max((one.left for one in drives), key=lambda left: sum(cost.longest_s for cost in left))
        waiting = [] if self._found.stopped else remaining.costs_waiting(self._found.campaign, tests)
        silent_s = max(0.0, now - note.heard) if note and note.heard else None
        return HostStatus(host, state, silent_s, drives, [*longest, *waiting])

    def _judge(self, host: str, tests: list[TestOutline], note: HostNote | None, now: float) -> HostState:
        is_testing = any(test.left_on for test in tests)
        if not is_testing and (self._found.stopped or all(test.is_over for test in tests)):
            return "done" if all(test.has_succeeded for test in tests) else "incomplete"
        if host in self._found.missing:
            return "out of reach"
        if self._is_alive and self._playbook is None:
            return "working"
        own = note if note and self._playbook and note.process == self._playbook.process else None
        last = own.time if own else self._playbook.time if self._playbook and host in self._its_hosts else 0
        # Ansible's own tasks, such as a driver's reboot, write no notes.
        if self._is_alive and own and own.task == "driver":
            return "working"
        if not self._is_alive or now - last > activity.SILENCE_S:
            return "unattended" if is_testing else "idle"
        heard = max(own.heard or 0, own.began) if own and own.task not in _SILENT_TASKS else now
        return "no answer" if now - heard > _NO_ANSWER_S else "working"

    def _describe_task(self, note: HostNote | None) -> str:
        return (note.progress or _TASKS.get(note.task, "preparing")) if note else "preparing"

    def _observe_drive(
        self, tests: list[TestOutline], state: HostState, runners: list[RunnerNote], due: object, preparing: str
    ) -> Iterator[DriveStatus]:
        """`due` is the batch that its host is `preparing`, if no test runs there."""
        over, done = [test for test in tests if test.is_over], sum(test.has_succeeded for test in tests)
        counts = (tests[0].device, len(tests), done, sum(test.is_final and not test.has_succeeded for test in over))
        running = next((test for test in tests if test.status == "running"), None)
        if running is None:
            pending = (test for test in tests if test.status == "pending" and preparing)
            following = next((test for test in pending if test.batch_in(self._found.campaign) == due), None)
            doing = preparing if following else "" if len(over) == len(tests) or state == "incomplete" else "waiting"
            yield DriveStatus(*counts, following, None, doing, None, {}, None, [])
            return
        own = [one for one in runners if one.test == running.id]
        if not own:
            doing = "starting" if state == "working" else "unknown"
            yield DriveStatus(*counts, running, None, doing, None, {}, None, list(running.costs.values()))
        for one in own:
            age_s = max(0.0, time.time() - one.time)
            is_current = state == "working" and age_s < _LATE_S + one.interval_s
            figures, doing = one.figures if is_current else {}, one.phase or "starting"
            yield DriveStatus(*counts, running, one.generator, doing, one.load, figures, age_s, one.time_left)


def _list_remedies(
    run: RunFolder, state: RunState, hosts: list[HostStatus], playbook: PlaybookNote | None
) -> Iterator[Remedy]:
    if state in ("over", "finishing"):
        return
    resume, stop = _describe_start(run, playbook), f"ssdlab stop {shlex.quote(str(run.path))}"
    if state == "no playbook":
        going_on = (
            "A test that has begun goes on, and no other starts"
            if _name_hosts(hosts, "unattended")
            else "No test starts"
        )
        if len(_name_hosts(hosts, "done", "incomplete")) == len(hosts):
            going_on = "Its hosts may not have been restored, and it has no report"
        yield Remedy(f"{going_on}. To resume the run", resume)
        yield Remedy("To end it and keep its results", stop)
    if state in ("incomplete", "stopped"):
        yield Remedy("To run what is missing or did not succeed", resume)
    if state == "working":
        yield from _mend_hosts(hosts, playbook, resume, stop)


def _name_hosts(hosts: list[HostStatus], *states: HostState) -> list[str]:
    return [host.name for host in hosts if host.state in states]


def _mend_hosts(hosts: list[HostStatus], playbook: PlaybookNote | None, resume: str, stop: str) -> Iterator[Remedy]:
    """Yield what helps the hosts of a playbook that is alive. `resume` and `stop` are the run's commands."""
    idle = _name_hosts(hosts, "idle", "unattended")
    if waiting := [host for host in idle if playbook and host in playbook.hosts]:
        forks = f"--forks {len(playbook.hosts) if playbook else len(hosts)}"
        problem = f"The playbook is not working on {_list_some(waiting)}, as when it has too few forks. To give it more"
        yield Remedy(problem, f"{stop}; {resume} {forks}")
    if outside := [host for host in idle if host not in waiting]:
        yield Remedy(f"This playbook leaves out {_list_some(outside)}. Once it has ended", resume)
    if lost := _name_hosts(hosts, "out of reach"):
        yield Remedy(f"The playbook has given up on {_list_some(lost)}. Once it has ended, and they are back", resume)
    if silent := _name_hosts(hosts, "no answer"):
        inventories = name_inventories(playbook)
        ping = shlex.join(["ansible", *inventories, ",".join(silent), "-m", "raw", "-a", "exit 0"])
        yield Remedy(f"The playbook is waiting for an answer from {_list_some(silent)}. To see why", ping)


def _list_some(hosts: list[str]) -> str:
    return ", ".join(hosts) if len(hosts) <= 5 else f"{', '.join(hosts[:4])} and {len(hosts) - 4:,} other hosts"


def name_inventories(playbook: PlaybookNote | None) -> list[str]:
    return [word for source in (playbook.inventories if playbook else []) for word in ("-i", source)]


def _describe_start(run: RunFolder, playbook: PlaybookNote | None) -> str:
    """Return the command that resumes a run."""
    hosts = [*name_inventories(playbook), *closing.limit_to_own_hosts(run)]
    return shlex.join(["ssdlab", "start", *hosts, *closing.name_run(run, with_campaign=True)])
