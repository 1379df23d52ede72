"""Reading YAML as data: no templating, no tags, no key given twice, and nothing that would take long.

What a value without quotes stands for.

YAML decides whether 010 is a number before anyone knows whether it is a count or a name. So a number keeps its
spelling here, and the key that it belongs to chooses. The rules are those of YAML 1.2, also in an inventory, which
Ansible reads by those of 1.1: there 010 is 8, 12:30 is 750, and NO is false.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from ...module_utils.schema import display
from ...module_utils.schema.errors import LabError
from . import limits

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


def read_scalar(text: str) -> object:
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


def scalar_text(value: object) -> str:
    """Return a value that is meant as text. A whole number whose spelling is not known comes from JSON or a program."""
    value = spelling(value)
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError(f"{value!r} is not text; put it in quotes")
    return str(value)


def to_json(typed: str) -> dict[str, str]:
    return {_IN_JSON: typed}


def from_json(item: dict[str, Any]) -> object:
    """Undo `to_json`, as the `object_hook` of a decoder."""
    return read_scalar(item[_IN_JSON]) if _IN_JSON in item else item


class _Constructor(SafeConstructor):
    """Leave it to `scalars` what a value is, whichever version of YAML the document says that it has."""

    def construct_typed(self, node: Any) -> object:
        return read_scalar(self.construct_scalar(node))


for _kind in ("bool", "int", "float", "timestamp"):
    _Constructor.add_constructor(f"tag:yaml.org,2002:{_kind}", _Constructor.construct_typed)


def read(path: Path) -> object:
    try:
        with path.open("rb") as stream:
            return parse(stream.read(limits.YAML_BYTES + 1), str(path))
    except OSError as error:
        raise LabError(f"{path}: {error.strerror}") from None


def structured(value: object, source: str) -> object:
    """Parse a value that is given as text. An INI inventory and -e give a list or a mapping as text."""
    return (
        parse(value.encode(errors="replace"), source)
        if isinstance(value, str) and value.lstrip()[:1] in ("[", "{")
        else value
    )


def parse(text: bytes, source: str) -> object:
    """Parse a YAML document. From bytes, the parser itself recognises UTF-16 and byte-order marks."""
    if len(text) > limits.YAML_BYTES:
        raise LabError(f"{source}: it is over the limit of {display.size(limits.YAML_BYTES)}")
    try:
        _check_shape(text, source)
        reader = YAML(typ="safe", pure=True)
        reader.Constructor = _Constructor
        return reader.load(text)
    except MarkedYAMLError as error:
        line = f" line {error.problem_mark.line + 1}:" if error.problem_mark else ""
        raise LabError(f"{source}:{line} not valid YAML: {error.problem}") from None
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError, OverflowError) as error:
        raise LabError(
            f"{source}: not valid YAML in UTF-8 or UTF-16: {' '.join(str(error).splitlines()[:1])}"
        ) from None


def _check_shape(text: bytes, source: str) -> None:
    """Refuse a document that would grow without bound.

    A few aliases of aliases can stand for billions of values, or for one that holds itself.
    """
    opened: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    count = 0
    for event in YAML(typ="safe", pure=True).parse(text):
        where = f"{source}: line {event.start_mark.line + 1}"
        if isinstance(event, events.CollectionStartEvent):
            opened.append((event.anchor, count))
        elif isinstance(event, events.CollectionEndEvent):
            anchor, first = opened.pop()
            sizes[anchor] = count - first
        elif isinstance(event, events.AliasEvent):
            if any(event.anchor == anchor for anchor, _ in opened):
                raise LabError(f"{where}: the alias *{event.anchor} is inside what it stands for")
            count += sizes.get(event.anchor, 0)
        count += 1
        if len(opened) > limits.NESTING:
            raise LabError(f"{where}: it is nested deeper than the limit of {limits.NESTING}")
        if count > limits.YAML_VALUES:
            raise LabError(f"{where}: with its aliases, it has more than the limit of {limits.YAML_VALUES:,} values")
