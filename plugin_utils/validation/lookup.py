"""Finding a campaign, a trace or a vendor profile by its name or path."""

from __future__ import annotations

from pathlib import Path

from ...module_utils.schema.errors import LabError
from .models import unknown


def find(kind: str, name_or_path: str, shipped: Path, suffix: str = ".yml", folder: Path = Path()) -> Path:
    """Return the file that a name or a path stands for.

    A name is looked for in the user's own folder of that kind, such as ./campaigns, and then in ssdlab's.

    A path starts from `folder`.
    """
    given = folder / Path(name_or_path).expanduser()
    named = [place / f"{name_or_path}{suffix}" for place in (Path(shipped.name), shipped)]
    for path in (given, *named):
        if path.is_file():
            return path
    if given.suffix or len(Path(name_or_path).parts) > 1:
        raise LabError(f"the file {given.absolute()} does not exist")
    known = sorted({path.name.removesuffix(suffix) for one in named for path in one.parent.glob(f"*{suffix}")})
    raise LabError(unknown(kind, name_or_path, known))
