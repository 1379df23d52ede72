"""Writing a path so that fio opens that path and no other."""

from __future__ import annotations

from ..lab_error import LabError

# fio cuts a line at # and ;, expands $, and has no escape for any of them or for its escape character.
_UNWRITABLE = "#;$\\"


def escape(path: str) -> str:
    for character in path:
        if character in _UNWRITABLE or not character.isprintable():
            raise LabError(f"fio cannot be given the path {path!r}, because it holds {character!r}; use another path")
    if path != path.strip():
        raise LabError(f"fio cannot be given the path {path!r}, because it ends in a space; use another path")
    return path.replace(":", "\\:")
