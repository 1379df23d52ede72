"""Finding a run's baseline before the run starts."""

from __future__ import annotations

from ...module_utils.schema.errors import LabError
from ..config.gates import Gate
from ..runs.folder import RunFolder
from ..runs.manifest import NO_BASELINE


def find(name: str | None, run: RunFolder, gates: list[Gate]) -> str | None:
    """Return its folder, with links resolved: one may be moved to a later run. `name` is a folder or an id."""
    if not any(gate.regression is not None for gate in gates):
        return None
    if not name:
        raise LabError(
            f"a gate needs a baseline; set lab_baseline to a run's id or folder, or to {NO_BASELINE} for the first"
        )
    if name.lower() == NO_BASELINE:
        return NO_BASELINE
    base = RunFolder.named(name, run.path.parent)
    try:
        base.manifest()
    except LabError as error:
        raise LabError(f"the baseline: {error}") from None
    if base.path.resolve() == run.path.resolve():
        raise LabError("the baseline is the run itself")
    return str(base.path.resolve())
