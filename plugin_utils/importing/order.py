"""The order of a run's jobs, where fio's output does not show it.

Text and terse output show neither `stonewall`, `new_group`, `startdelay` nor `wait_for`, and the JSON of an old client
lacks the first two. fio's own totals take the jobs of a group to have run together and its groups to have run in turn.
So does an import, with a note, unless the user states the order. The result is expressed in the numbers of the groups.
"""

from __future__ import annotations

import itertools

from ...module_utils.fio import timeline
from ...module_utils.fio.groups import Job
from ...module_utils.fio.output import Output
from .stated import Order

# fio forks the jobs that begin at once in one loop, so few other processes get their numbers in between.
_MOST_PROCESSES_BETWEEN = 100

_GROUPS = (
    "the output does not show whether fio's groups ran in turn, as is taken here; "
    "if they were made with new_group, import with --jobs together"
)
_JOBS = (
    "the output does not show whether the jobs of a group began at once, as is taken here; "
    "if startdelay or wait_for kept them apart, import with --jobs apart"
)
_LATE = (
    "the process numbers show that the jobs of a group began at different times, so they are not added up; "
    "if they ran side by side, import with --jobs together"
)


def arrange(run: Output, order: Order | None, *, is_json: bool) -> Output:
    if is_json and timeline.shows_order(run.document):
        return run
    jobs = timeline.listed(run.document)
    names = {name: number for number, name in enumerate(dict.fromkeys(job.get("jobname") for job in jobs))}
    turns: dict[int, tuple[int, int]] = {}
    for server in timeline.by_server(jobs):
        for group, members in itertools.groupby(server, key=lambda job: job["groupid"]):
            own = list(members)
            late, first_pids = _late_pids(own), {job.get("jobname"): job.get("pid") for job in reversed(own)}
            for job in own:
                name = job.get("jobname")
                turn = names[name] if order and not is_json else sum(pid <= (first_pids[name] or 0) for pid in late)
                turns[id(job)] = (0, 0) if order is Order.TOGETHER else (group, turn)
    numbers = {turn: number for number, turn in enumerate(sorted(set(turns.values())))}
    groups = {job["groupid"] for job in jobs}
    doubts = {
        _GROUPS: len(groups) > 1,
        _LATE: len(numbers) > len(groups),
        _JOBS: len({(job["groupid"], job.get("jobname")) for job in jobs}) > len(numbers) and not is_json,
    }
    notes = [note for note, holds in doubts.items() if holds and not order]
    key = "jobs" if run.document.get("jobs") else "client_stats"
    arranged = [{**job, "groupid": numbers[turns[id(job)]]} for job in jobs]
    return Output({**run.document, key: arranged}, [*notes, *run.notices])


def _late_pids(group: list[Job]) -> list[int]:
    """Return the numbers of the processes that were forked long after the one before."""
    pids = sorted(job.get("pid") or 0 for job in group)
    # Windows numbers its threads by fours, in no order.
    if not all(pids) or not any(pid % 4 for pid in pids):
        return []
    return [after for before, after in itertools.pairwise(pids) if after - before > _MOST_PROCESSES_BETWEEN]
