"""Turning JSON's values into dataclasses. `dataclasses.asdict` is the way back.

Fields are read by name. One that is missing takes its default, and a key without a field is ignored.
"""

from __future__ import annotations

import ast
import sys
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, Optional, TypeVar, Union, cast, get_args, get_origin

T = TypeVar("T")


def decode(kind: type[T], data: object) -> T:
    """Build a value of the type `kind`. Raise TypeError if the data lacks a field, or has another shape."""
    return cast(T, _decode(kind, data))


def _decode(kind: Any, data: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Union:
        return None if data is None else _decode(arguments[0], data)
    if origin is list:
        if not isinstance(data, (list, tuple)):
            raise TypeError(f"{data!r} is not a list")
        return [_decode(arguments[0], item) for item in data]
    if not isinstance(data, dict) and (origin is dict or is_dataclass(kind)):
        raise TypeError(f"{data!r} is not a mapping")
    if origin is dict:
        return {key: _decode(arguments[1], value) for key, value in data.items()}
    if isinstance(kind, type) and is_dataclass(kind):
        given = ((name, own, data[name]) for name, own in _field_types(kind).items() if name in data)
        # Ansible gives None for each option that is not set.
        return kind(**{name: _decode(own, one) for name, own, one in given if one is not None or Optional[own] == own})
    return data


@cache
def _field_types(kind: type) -> dict[str, Any]:
    names = vars(sys.modules[kind.__module__])
    return {field.name: _evaluate(ast.parse(str(field.type), mode="eval").body, names) for field in fields(kind)}


def _evaluate(node: ast.expr, names: dict[str, Any]) -> Any:
    """Evaluate an annotation, also on Python 3.9, which does not know `X | Y`."""
    if isinstance(node, ast.BinOp):
        return Union[_evaluate(node.left, names), _evaluate(node.right, names)]
    if isinstance(node, ast.Subscript):
        return _evaluate(node.value, names)[_evaluate(node.slice, names)]
    if isinstance(node, ast.Tuple):
        return tuple(_evaluate(part, names) for part in node.elts)
    return eval(compile(ast.Expression(node), "<annotation>", "eval"), names)
