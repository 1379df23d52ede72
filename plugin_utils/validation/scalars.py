"""What a value without quotes stands for.

YAML decides whether 010 is a number before anyone knows whether it is a count or a name. So a number keeps its
spelling here, and the key that it belongs to chooses. The rules are those of YAML 1.2, also in an inventory, which
Ansible reads by those of 1.1: there 010 is 8, 12:30 is 750, and NO is false.
"""

from __future__ import annotations

import re
from typing import Any

_DECIMAL = re.compile(r"[-+]?[0-9][0-9_]{0,199}")
_OTHER_BASE = re.compile(r"[-+]?0(x[0-9a-fA-F_]{1,199}|o[0-7_]{1,199}|b[01_]{1,199})")
_FLOAT = re.compile(r"[-+]?([0-9][0-9_]*(\.[0-9_]*)?|\.[0-9][0-9_]*)([eE][-+]?[0-9]+)?")
_FLAGS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
# The key of the mapping that stands for a value's spelling in JSON.
_IN_JSON = "__ssdlab_typed"


class Spelt:
    """A number that knows how it was typed."""

    spelling: str


class _Int(Spelt, int):
    pass


class _Float(Spelt, float):
    pass


def read(text: str) -> object:
    """Return the flag or the number that the text spells, or else the text. A date is text."""
    number: _Int | _Float
    try:
        if _DECIMAL.fullmatch(text) or _OTHER_BASE.fullmatch(text):
            number = _Int(text.replace("_", ""), 10 if _DECIMAL.fullmatch(text) else 0)
        elif _FLOAT.fullmatch(text):
            number = _Float(text.replace("_", ""))
        else:
            return _FLAGS.get(text, text)
    except ValueError:
        return text
    number.spelling = text
    return number


def spelling(value: object) -> object:
    """Return the text of a number whose spelling is known, and any other value as it is."""
    return value.spelling if isinstance(value, Spelt) else value


def text(value: object) -> str:
    """Return a value that is meant as text. A whole number whose spelling is not known comes from JSON or a program."""
    value = spelling(value)
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError(f"{value!r} is not text; put it in quotes")
    return str(value)


def to_json(typed: str) -> dict[str, str]:
    return {_IN_JSON: typed}


def from_json(item: dict[str, Any]) -> object:
    """Undo `to_json`, as the `object_hook` of a decoder."""
    return read(item[_IN_JSON]) if _IN_JSON in item else item
