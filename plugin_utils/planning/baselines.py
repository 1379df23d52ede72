"""Finding a run's baseline before the run starts."""

from __future__ import annotations

import re

from ...module_utils.schema.errors import LabError
from ..config.gates import Gate
from ..runs import listing
from ..runs.folder import RunFolder
from ..runs.manifest import NO_BASELINE


def rolling_count(name: str) -> int | None:
    """Return the number in a name such as `last-5`, or None for any other."""
    found = re.fullmatch(r"last-([1-9]\d{0,2})", name.lower(), re.ASCII)
    return int(found[1]) if found else None


def find(name: str | None, run: RunFolder, gates: list[Gate]) -> str | None:
    """Return its folder, with links resolved: one may be moved to a later run. `name` is a folder or an id.

    A rolling baseline stays as it is named, since its runs are chosen when the gates are judged.
    """
    if not any(gate.regression is not None for gate in gates):
        return None
    if not name:
        raise LabError(
            f"a gate needs a baseline; set lab_baseline to last-5, to a run's id or folder, or to {NO_BASELINE}"
        )
    if name.lower() == NO_BASELINE:
        return NO_BASELINE
    try:
        base = listing.find(name, run.path.parent, run.manifest().created if run.manifest_path.exists() else None)
        if rolling_count(name) and not base.manifest_path.exists():
            return name.lower()
        base.manifest()
    except LabError as error:
        raise LabError(f"the baseline: {error}") from None
    if base.path.resolve() == run.path.resolve():
        raise LabError("the baseline is the run itself")
    return str(base.path.resolve())
