"""Finding a campaign or a vendor profile by its name or path."""

from __future__ import annotations

from pathlib import Path

from ...module_utils.lab_error import LabError
from .validation import unknown


def find(kind: str, name_or_path: str, shipped: Path) -> Path:
    """A name is looked for in the user's own folder of that kind, such as ./campaigns, and then in ssdlab's."""
    given = Path(name_or_path).expanduser()
    named = [folder / f"{name_or_path}.yml" for folder in (Path(shipped.name), shipped)]
    for path in (given, *named):
        if path.is_file():
            return path
    if given.suffix or len(given.parts) > 1:
        raise LabError(f"the file {given.absolute()} does not exist")
    known = sorted({path.stem for candidate in named for path in candidate.parent.glob("*.yml")})
    raise LabError(unknown(kind, name_or_path, known))
