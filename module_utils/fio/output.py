"""Separating fio's JSON documents from the text around them."""

from __future__ import annotations

import json
import math
import re
from dataclasses import dataclass
from typing import Any

from ..schema.errors import LabError

Document = dict[str, Any]

_OPENING = re.compile(r'\{\s*"')
# fio announces the redirection that it appends to each hook, although ours make no file.
# On Windows with several processor groups, it also complains that it cannot read its own affinity.
_CHATTER = re.compile(r" : Saving output of (prerun|postrun) in |^fio_getaffinity: ")
_ERROR = re.compile(r"io_u error|\berr=\d+/|\bverify: bad|forcibly exiting")
_SIGNAL = "terminating on signal"


@dataclass(frozen=True)
class Output:
    """fio's last document, which holds the totals, and every other line that it printed."""

    document: Document
    notices: list[str]


def parse(text: str) -> Output:
    decoder = json.JSONDecoder(parse_constant=_finite, parse_float=_finite)
    document = None
    loose = []
    position = 0
    while opening := _OPENING.search(text, position):
        loose.append(text[position : opening.start()])
        try:
            document, position = decoder.raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            raise LabError(f"fio's JSON is cut short or damaged at line {error.lineno}") from None
        except (RecursionError, ValueError):
            raise LabError("the JSON is nested deeper, or has longer numbers, than fio's") from None
    loose.append(text[position:])
    lines = (line.strip("\ufeff \t") for line in "\n".join(loose).splitlines())
    notices = list(dict.fromkeys(line for line in lines if is_notice(line)))
    if document is None:
        said = f" It said: {notices[0][:200]}" if notices else ""
        raise LabError(f"fio's output holds no JSON; run fio with --output-format=json+.{said}")
    return Output(document, notices)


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
