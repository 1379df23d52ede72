"""Text in PowerShell. The controller uses this too."""

from __future__ import annotations

import re


def quoted(text: str) -> str:
    """PowerShell takes typographic quotes for plain ones."""
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", text) + "'"
