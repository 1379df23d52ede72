"""Writing a path so that fio opens that path and no other."""

from __future__ import annotations

import re

from .errors import LabError

# fio cuts a line at # and ;, expands $, and has no escape for any of them or for its escape character.
_UNWRITABLE = "#;$"
# That character escapes only a colon, so it can stand wherever Windows allows it.
_OF_WINDOWS = re.compile(r"([A-Za-z]:|\\\\[\w.-]+)\\[^:]*")


def escape(path: str) -> str:
    unwritable = _UNWRITABLE + ("" if _OF_WINDOWS.fullmatch(path) else "\\")
    for character in path:
        if character in unwritable or not character.isprintable():
            raise LabError(f"fio cannot be given the path {path!r}, because it holds {character!r}; use another path")
    if path != path.strip():
        raise LabError(f"fio cannot be given the path {path!r}, because it ends in a space; use another path")
    return path.replace(":", "\\:")
