"""The runs in a results folder."""

from __future__ import annotations

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic_core import from_json

from ...module_utils.schema.errors import LabError
from .folder import MANIFEST, RunFolder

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
