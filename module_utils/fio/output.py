"""Separating fio's JSON documents from the text around them."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..schema.errors import LabError

READY = "READY"
DONE = "DONE"

Document = dict[str, Any]

_OPENING = re.compile(r'\{\s*"')
# fio announces the redirection that it appends to each hook, although ours make no file.
# On Windows with several processor groups, it also complains that it cannot read its own affinity.
# Its warning of unaligned sizes does not apply, since those of a mix are all whole sectors.
_CHATTER = re.compile(r" : Saving output of (prerun|postrun) in |^fio_getaffinity: |^fio: bs_unaligned may not work")
# The lines of fio's progress, of its text report and of its terse output.
_REPORT = re.compile(
    r"Jobs: \d|fio-\d\S*$|Starting \d|\.\.\.$|\d;fio-|hostname=|Run status group |Disk stats |\||[][,]+$|```|"
    r".*: (\(g=\d+\)|\(groupid=\d+, |Laying out IO file|ios=\d+/\d+)|"
    r"(read|write|trim|mixed|READ|WRITE|TRIM|MIXED) ?: +(IOPS|io|bw)=|fsync/fdatasync|"
    r"((high|low) prio .*)?([cs]?lat|sync) (\(.sec\)|percentiles|prio )|bw \(.*/s\)|"
    r"(iops|cpu|IO depths|submit|complete|issued( rwts?)?|latency|errors|steadystate|Description) *:"
)
_SERVERS_NAME = re.compile(r"^<\S+>")
_ERROR = re.compile(r"io_u error|\berr=\d+/|\bverify: bad|forcibly exiting")
_SIGNAL = "terminating on signal"


@dataclass(frozen=True)
class Output:
    """One of fio's documents, and the other lines that fio printed with it."""

    document: Document
    notices: list[str]


def parse(text: str) -> Output:
    """Return the last document, which has the totals of a run, with all the notices."""
    found = list(documents(text))
    return Output(found[-1].document, list(dict.fromkeys(line for one in found for line in one.notices)))


def documents(text: str) -> Iterator[Output]:
    """Yield each document with the notices before it. The last also has those after it."""
    decoder = json.JSONDecoder(parse_constant=_finite, parse_float=_finite)
    position, opening = 0, _OPENING.search(text)
    if opening is None:
        said = "".join(f" It said: {line[:200]}" for line in notices_in(text)[:1])
        raise LabError(f"fio's output holds no JSON; run fio with --output-format=json+.{said}")
    while opening:
        before = text[position : opening.start()]
        try:
            document, position = decoder.raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            raise LabError(f"fio's JSON is cut short or damaged at line {error.lineno}") from None
        except (RecursionError, ValueError):
            raise LabError("the JSON is nested deeper, or has longer numbers, than fio's") from None
        opening = _OPENING.search(text, position)
        yield Output(document, notices_in(before if opening else f"{before}\n{text[position:]}"))


def notices_in(text: str) -> list[str]:
    """Return each different line that is no part of fio's progress or of its reports."""
    lines = (_SERVERS_NAME.sub("", line).strip("\ufeff \t") for line in text.splitlines())
    return list(dict.fromkeys(line for line in lines if is_notice(line) and not _REPORT.match(line)))


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise LabError(f"the JSON has {text[:20]} where fio writes a finite number")
    return number


def is_notice(line: str) -> bool:
    return bool(line) and not _CHATTER.search(line)


def reports_error(line: str) -> bool:
    return bool(_ERROR.search(line))


def reports_signal(line: str) -> bool:
    return _SIGNAL in line
