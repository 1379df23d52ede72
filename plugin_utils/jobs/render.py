"""Rendering a job template, and checking every line that comes out of it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache

from jinja2 import StrictUndefined, Template, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ...module_utils.runner.folder import INPUT
from ...module_utils.schema.job_file import JobFile, Kind, Line
from ..validation.models import is_one_line
from . import options

# The section's name ends up in the shell command of fio's hooks.
_SECTION = re.compile(r"\[([A-Za-z0-9][A-Za-z0-9_.-]{0,99})\]")
# fio reads a long line in pieces, and would take the end of a comment for an option.
_LONGEST_LINE = 2000
_MARKED: dict[str, Kind] = {"filename": "targets", "replay_redirect": "replay target", "randseed": "seed"}


def job(template: str, name: str, required: dict[str, str], context: Mapping[str, object]) -> JobFile:
    """Return a job file with one job, in which the `required` options hold. Raise ValueError otherwise."""
    try:
        text = _compile(template).render(name=name, required=required, **context)
    except TemplateSyntaxError as error:
        raise ValueError(f"line {error.lineno}: {error.message}") from None
    except Exception as error:  # A template can raise whatever its expressions do.
        raise ValueError(f"it cannot be rendered: {error}") from None
    lines = [line.strip() for line in text.strip().splitlines()]
    sections = [line for line in lines if line.startswith("[")]
    has_job = bool(sections) and not sections[-1].startswith("[global")
    if not has_job or sections[:-1] not in ([], ["[global]"]):
        raise ValueError("it must give exactly one job section, after at most one [global] section")
    missing = dict(required)
    checked = []
    in_section = False
    for line in lines:
        in_section = in_section or line.startswith("[")
        checked.append(_check_line(line, name, required, missing, in_section=in_section))
    return JobFile([*checked, *(_option(option, value) for option, value in missing.items())])


def with_logs(job: JobFile, logs: list[str]) -> JobFile:
    """Make a job the settings of one job for each log. fio's own clones crash when they replay to a file."""
    lines = [Line("section", "global") if line.kind in ("section", "step section") else line for line in job.lines]
    for log in logs:
        lines += [Line("comment"), Line("step section"), Line("option", "read_iolog", f"{INPUT}/{log}")]
    return JobFile(lines)


def with_marked_rate(job_file: JobFile) -> JobFile:
    """Mark the job's one `rate` as a place that the runner fills in."""
    plain = job_file.without_option("rate")
    return JobFile([*plain.lines, Line("rate", "rate", job_file.options["rate"])])


def side_by_side(jobs: list[JobFile]) -> JobFile:
    """Join the files of several jobs. Each becomes one section, so that none inherits another's options."""
    lines: list[Line] = []
    for number, job_file in enumerate(jobs, 1):
        lines += [Line("step section", value=f".job{number}"), Line("option", "new_group", "1")]
        lines += [*(line for line in job_file.lines if line.kind not in ("section", "step section")), Line("comment")]
    return JobFile(lines)


@cache
def _compile(template: str) -> Template:
    environment = ImmutableSandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(template)


def _check_line(line: str, step: str, required: dict[str, str], missing: dict[str, str], *, in_section: bool) -> Line:
    if len(line.encode()) > _LONGEST_LINE or not is_one_line(line.replace("\t", " ")):
        raise ValueError(f"the line starting {line[:40]!r} is too long, or holds a control character")
    if not line or line.startswith((";", "#")):
        return Line("comment", line)
    if section := _SECTION.fullmatch(line):
        title = section[1]
        return Line("step section", value=title[len(step) :]) if title.startswith(step) else Line("section", title)
    if line.startswith("["):
        raise ValueError(f"the section name {line} may hold only letters, digits and ._-")
    if not in_section:
        raise ValueError(f"{line!r} stands before the first section")
    name, equals, value = (part.strip() for part in line.partition("="))
    value = value if equals else "1"
    if name in required:
        if value != required[name]:
            raise ValueError(f"it sets {name}={value}, which is not allowed: this step needs {name}={required[name]}")
        missing.pop(name, None)
    else:
        options.check(name, value)
    return _option(name, value)


def _option(name: str, value: str) -> Line:
    if name in _MARKED:
        return Line(_MARKED[name], name)
    return Line("log" if name in options.LOGS else "option", name, value)
