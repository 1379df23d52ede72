"""Turning JSON's values into dataclasses. `dataclasses.asdict` is the way back.

Fields are read by name. One that is missing takes its default, and a key without a field is ignored.
"""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Hashable
from dataclasses import fields, is_dataclass
from functools import cache, partial
from typing import Any, Optional, TypeVar, Union, cast, get_args, get_origin

T = TypeVar("T")
Decoder = Callable[[object], object]


def decode(kind: type[T], data: object) -> T:
    """Build a value of the type `kind`. Raise TypeError if the data lacks a field, or has another shape."""
    return cast(T, _decoder(cast(Hashable, kind))(data))


@cache
def _decoder(kind: Any) -> Decoder:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Union:
        inner = _decoder(arguments[0])
        return _unchanged if inner is _unchanged else lambda data: None if data is None else inner(data)
    if origin in (list, tuple):
        return partial(_sequence, origin, _decoder(arguments[0]))
    if origin is dict:
        return partial(_mapping, _decoder(arguments[1]))
    if isinstance(kind, type) and is_dataclass(kind):
        return partial(_instance, kind)
    return _unchanged


def _unchanged(data: object) -> object:
    return data


def _sequence(kind: type, item: Decoder, data: object) -> object:
    if not isinstance(data, (list, tuple)):
        raise TypeError(f"{data!r} is not a list")
    return kind(map(item, data))


def _mapping(value: Decoder, data: object) -> dict[str, object]:
    if not isinstance(data, dict):
        raise TypeError(f"{data!r} is not a mapping")
    return dict(data) if value is _unchanged else {key: value(one) for key, one in data.items()}


def _instance(kind: type, data: object) -> object:
    own, values = _field_decoders(kind), {}
    for name, value in _mapping(_unchanged, data).items():
        if name in own:
            decoder, may_be_none = own[name]
            # Ansible gives None for each option that is not set.
            if value is not None or may_be_none:
                values[name] = decoder(value)
    return kind(**values)


@cache
def _field_decoders(kind: type) -> dict[str, tuple[Decoder, bool]]:
    """Return the decoder of each field of a dataclass, and whether the field may be None."""
    names = {
        name: value for base in reversed(kind.__mro__) for name, value in vars(sys.modules[base.__module__]).items()
    }
    types = {field.name: _evaluate(ast.parse(str(field.type), mode="eval").body, names) for field in fields(kind)}
    return {name: (_decoder(own), Optional[own] == own) for name, own in types.items()}


def _evaluate(node: ast.expr, names: dict[str, object]) -> Any:
    """Evaluate an annotation, also on Python 3.9, which does not know `X | Y`."""
    if isinstance(node, ast.BinOp):
        return Union[_evaluate(node.left, names), _evaluate(node.right, names)]
    if isinstance(node, ast.Subscript):
        return _evaluate(node.value, names)[_evaluate(node.slice, names)]
    if isinstance(node, ast.Tuple):
        return tuple(_evaluate(part, names) for part in node.elts)
    return eval(compile(ast.Expression(node), "<annotation>", "eval"), names)
