"""Reading YAML as data: no templating, no tags, no key given twice, and nothing that would take long."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from ...module_utils.schema import display
from ...module_utils.schema.errors import LabError
from . import limits, scalars


class _Constructor(SafeConstructor):
    """Leave it to `scalars` what a value is, whichever version of YAML the document says that it has."""

    def construct_typed(self, node: Any) -> object:
        return scalars.read(self.construct_scalar(node))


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
