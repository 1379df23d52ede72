"""Taking fio's output out of what people keep it in: colours, a prefix on each line, or another tool's JSON."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from ...module_utils.fio import output, timeline
from ...module_utils.fio.output import Output
from ...module_utils.schema.errors import LabError

_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\(B)")
_RESULT = re.compile(r'\(groupid=\d|[345];fio-|\\"(?:jobname|fio version)\\"')
_RESULT_IN_A_STRING = re.compile(r'\\"jobname\\"|^[^"\n]*".*(?:\(groupid=\d|[345];fio-)', re.MULTILINE)
_ESCAPED = re.compile(r"\(groupid=\d[^\n]{0,200}\\n|\\\"jobname\\\"")
_JSON_OPENING = re.compile(r'[{\[]\s*"|^"', re.MULTILINE)
_JSON_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"')
# fio prints nothing but spaces before these, so whatever else stands there is a prefix.
_LINE_START = re.compile(r'(?:read|write|trim|mixed)\s?:\s+(?:IOPS|io)=|"jobname"\s*:')
_JOB_LINE = re.compile(r'\(groupid=\d|"jobname"')
_LONGEST_PREFIX = 200
_NUMBER = r"\d[\d:.,/T+-]*"
_CALENDAR = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|Mon|Tue|Wed|Thu|Fri|Sat|Sun|AM|PM)\b"
_PART_OF_A_PREFIX = re.compile(rf"({_CALENDAR})|\d+(?:\.\d+){{3}}|[A-Za-z_][\w.-]*|({_NUMBER})|\S")
# pdsh puts the name of a host before each line, and srun the number of a task.
_ORIGIN = re.compile(r"\s*(\w[\w.-]*):\s*")


class Printed(NamedTuple):
    """A text that fio printed. `origin` names its host or its task, if it was kept with those of others."""

    text: str
    origin: str | None = None


def without_colours(text: str) -> str:
    return _TERMINAL_CODE.sub("", text)


def unwrap(text: str) -> list[Printed]:
    """Return the texts that fio printed. There are several where the lines of several hosts or tasks were kept."""
    text, found = without_colours(text), []
    if _RESULT_IN_A_STRING.search(text) and (strings := _strings(text)):
        found = [inner for string in strings for inner in unwrap(string)]
        text = _JSON_STRING.sub(lambda string: '""' if _RESULT.search(string[0]) else string[0], text)
    if not found and _ESCAPED.search(text):
        raise LabError("fio's output is inside a string with escaped line ends, and what is around it is not JSON")
    return [*_by_prefix(text), *found]


def documents(text: str) -> Iterator[Output]:
    """Yield the JSON documents of a text, with fio's own in the place of any that holds them."""
    for one in output.documents(text):
        inner = (
            [] if timeline.listed(one.document) else [*filter(_is_fios, (value for _, value in _walk(one.document)))]
        )
        yield from [replace(one, document=document) for document in inner] or [one]


def _is_fios(value: object) -> bool:
    jobs = value.get("jobs") or value.get("client_stats") if isinstance(value, dict) else None
    return isinstance(jobs, list) and all(isinstance(job, dict) and "jobname" in job for job in jobs)


def _walk(document: object) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield each value of a document in order, with the keys that lead to it."""
    waiting: list[tuple[tuple[str, ...], object]] = [((), document)]
    while waiting:
        keys, value = waiting.pop()
        yield keys, value
        if isinstance(value, list):
            waiting += [(keys, item) for item in reversed(value)]
        elif isinstance(value, dict) and not _is_fios(value):
            waiting += [((*keys, key), item) for key, item in reversed(value.items())]


def _strings(text: str) -> list[str]:
    """Return the results in the strings of JSON. Strings under one key, such as a list of lines, are one text."""
    by_keys: dict[tuple[str, ...], list[str]] = defaultdict(list)
    decoder, position = json.JSONDecoder(), 0
    while opening := _JSON_OPENING.search(text, position):
        try:
            document, position = decoder.raw_decode(text, opening.start())
        except (RecursionError, ValueError) as error:
            position = max(opening.end(), getattr(error, "pos", len(text)))
            continue
        for keys, value in _walk(document):
            if isinstance(value, str):
                by_keys[keys].append(value.removesuffix("\n"))
    texts = map("\n".join, by_keys.values())
    return [one for one in texts if _RESULT.search(one) or _JOB_LINE.search(one)]


def _by_prefix(text: str) -> list[Printed]:
    """Divide a text by the prefixes of its lines, and take those off. Each line keeps its number."""
    prefixes = set()
    for found in _LINE_START.finditer(text):
        prefix = re.split("[\r\n]", text[max(0, found.start() - _LONGEST_PREFIX) : found.start()])[-1]
        # JSON that is all on one line has no prefixes inside it.
        if prefix.strip() and not (found[0].startswith('"') and re.search('[{"]', prefix)):
            prefixes.add(prefix)
    lines = text.splitlines() if prefixes else []
    job_lines = [line for line in lines if _JOB_LINE.search(line)]
    patterns = dict(_pattern_and_origin(prefix, lines, job_lines) for prefix in prefixes)
    # What stands before a single line, such as a mark of emphasis, is no prefix.
    kept = sorted((one for one in patterns if any(re.match(one, line) for line in job_lines)), key=len, reverse=True)
    if not kept:
        return [Printed(text)]
    any_prefix = re.compile("|".join(f"({one})" for one in kept))
    streams: dict[int | None, list[str]] = defaultdict(lambda: [""] * len(lines))
    for number, line in enumerate(lines):
        begins = any_prefix.match(line)
        streams[begins.lastindex if begins else None][number] = line[begins.end() :] if begins else line
    origins: dict[int | None, str | None] = {place: patterns[one] for place, one in enumerate(kept, 1) if len(kept) > 1}
    return [Printed("\n".join(own), origins.get(place)) for place, own in streams.items()]


def _pattern_and_origin(prefix: str, lines: list[str], job_lines: list[str]) -> tuple[str, str | None]:
    """Return the pattern of a prefix, and the host or the task that it names.

    The number of a task differs from that of a line in that it stands before both a job's name and other lines.
    """
    if not (found := _ORIGIN.fullmatch(prefix)):
        return _pattern(prefix), None
    if found[1].isdecimal():
        task = rf"\s*{found[1]}:"
        others = (line for line in lines if not _JOB_LINE.search(line))
        if all(any(re.match(task, line) for line in some) for some in (job_lines, others)):
            return task, f"task-{found[1]}"
    return _pattern(prefix), None if re.fullmatch(r"\d+(\.\d+)?", found[1]) else found[1]


def _pattern(prefix: str) -> str:
    """Return a pattern for the same prefix at any time. Names and addresses stay, since they tell hosts apart."""
    parts = _PART_OF_A_PREFIX.finditer(prefix)
    return "".join(
        r"\s*" + (_CALENDAR if part[1] else f"{_NUMBER}+" if part[2] else re.escape(part[0])) for part in parts
    )
