"""Jobs that begin later than their step.

fio counts a `startdelay` from its own start, which comes long before the step's release. Nor can a job sleep at the
hold, since fio prints no status meanwhile. So each such job waits for a timer: a job without I/O and without figures,
which is held and released with the others.
"""

from __future__ import annotations

from dataclasses import replace

from ..schema.job_file import JobFile, Line
from ..schema.spec import Step
from .process import ThreadCount

# A timer wakes this often, and so answers a request for the status as soon.
_TIMER = {"ioengine": "null", "size": "4096", "rate_iops": "200", "time_based": "1", "thread": "1"}
# Without `group_reporting`, fio prints an empty job in the place of one that has no figures.
_UNREPORTED = {"stats": "0", "group_reporting": "1"}


def count_threads(step: Step) -> ThreadCount:
    options = step.job_file.options_by_job
    late = [job.labels.threads for job, own in zip(step.jobs, options) if "startdelay" in own]
    return ThreadCount(held=step.threads - sum(late) + len(late), total=step.threads + len(late))


def with_timers(step: Step) -> Step:
    """Put a timer in the place of each `startdelay`. fio must know a job before another can wait for it."""
    timers, lines = list[Line](), list[Line]()
    for line in step.job_file.lines:
        if (line.kind, line.name) == ("option", "startdelay"):
            name = f"delay-{len(lines)}"
            options = {**_TIMER, **_UNREPORTED, "runtime": line.value}
            timers += [Line("section", name), *(Line("option", *pair) for pair in options.items()), Line("comment")]
            lines.append(Line("option", "wait_for", name))
        else:
            lines.append(line)
    return replace(step, job_file=JobFile([*timers, *lines])) if timers else step
