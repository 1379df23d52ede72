"""The runs in a results folder, and finding one of them by its name or as a baseline."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic_core import from_json

from ...module_utils.schema.errors import LabError
from ..campaign.gates import Gate
from .folder import MANIFEST, RunFolder
from .manifest import NO_BASELINE

LATEST = "latest"
_HEAD_BYTES = 1024


def newest_first(results_dir: Path, before: datetime | None = None) -> list[RunFolder]:
    """Return each run once, by the time of its creation. A link to a run is no further run."""
    paths = sorted(
        results_dir.expanduser().absolute().glob(f"*/{MANIFEST}"), key=lambda path: not path.parent.is_symlink()
    )
    created = {path.parent: _created(path) for path in {path.resolve(): path for path in paths}.values()}
    kept = (folder for folder, time in created.items() if before is None or time < before)
    return [RunFolder(folder) for folder in sorted(kept, key=lambda folder: (created[folder], folder), reverse=True)]


def _created(manifest: Path) -> datetime:
    """A run whose manifest is damaged goes by the time of that file, so that it is named and not passed over."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        text = manifest.read_bytes()
        # The time is among the first keys, unless another program has sorted them.
        created = from_json(text[:_HEAD_BYTES], allow_partial=True).get("created") or from_json(text)["created"]
        return datetime.fromisoformat(created).astimezone(UTC)
    return datetime.fromtimestamp(manifest.lstat().st_mtime, UTC)


def find(name: str, results_dir: str | Path, before: datetime | None = None) -> RunFolder:
    """Return the run that a folder, an id or `latest` stands for. A run that is itself named so comes first."""
    run = RunFolder.named(name, results_dir)
    if name != LATEST or run.manifest_path.exists():
        return run
    if found := newest_first(Path(results_dir), before):
        return found[0]
    raise LabError(f"{Path(results_dir).absolute()} has no run that could be the latest")


def rolling_count(name: str) -> int | None:
    """Return the number in a name such as `last-5`, or None for any other."""
    found = re.fullmatch(r"last-([1-9]\d{0,2})", name.lower(), re.ASCII)
    return int(found[1]) if found else None


def find_baseline(name: str | None, run: RunFolder, gates: list[Gate]) -> str | None:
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
        base = find(name, run.path.parent, run.manifest().created if run.manifest_path.exists() else None)
        if rolling_count(name) and not base.manifest_path.exists():
            return name.lower()
        base.manifest()
    except LabError as error:
        raise LabError(f"the baseline: {error}") from None
    if base.path.resolve() == run.path.resolve():
        raise LabError("the baseline is the run itself")
    return str(base.path.resolve())
