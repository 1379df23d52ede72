"""The runs in a results folder, and finding one of them by its name or as a baseline."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from ...module_utils.schema.errors import LabError
from ..campaign.gates import Gate
from .folder import MANIFEST, RunFolder
from .manifest import NO_BASELINE, Manifest, Order, order_of

LATEST = "latest"
_HEAD_BYTES = 1024


def newest_first(results_dir: Path) -> list[RunFolder]:
    return [run for run, _ in list_in_order(results_dir)][::-1]


def list_in_order(results_dir: Path) -> list[tuple[RunFolder, Order]]:
    """Return each run once with its place in time, the oldest first. A link to a run is no further run.

    A run whose manifest is damaged or lost goes by the time of a file, so that it is named and not passed over.
    """
    home = results_dir.expanduser().absolute()
    paths = [*home.glob("*/averages.csv"), *home.glob(f"*/{MANIFEST}")]
    paths.sort(key=lambda path: not path.parent.is_symlink())
    orders = {
        path.parent: read_order(path) or order_of(datetime.fromtimestamp(path.lstat().st_mtime, UTC), None)
        for path in {path.parent.resolve(): path for path in paths}.values()
    }
    return [(RunFolder(folder), orders[folder]) for folder in sorted(orders, key=lambda one: (orders[one], one))]


def read_order(path: Path) -> Order | None:
    """Return the place in time that a manifest gives, or None if it is too damaged to tell."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        head = _read_head(path)
        # The times are among the first keys, unless another program has sorted them.
        keys = head if "created" in head and "status" in head else from_json(path.read_bytes())
        created, follows = keys["created"], keys.get("follows")
        return order_of(_parse_time(created), _parse_time(follows) if follows else None)
    return None


def may_be_running(run: RunFolder) -> bool:
    """Tell whether a run may be unfinished. The status in its file can be out of date only while it is `running`."""
    with suppress(OSError, ValueError, AttributeError):
        return bool(_read_head(run.manifest_path).get("status", "running") == "running")
    return True


def _read_head(path: Path) -> Any:
    with path.open("rb") as stream:
        return from_json(stream.read(_HEAD_BYTES), allow_partial=True)


def _parse_time(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC)


def is_earlier(order: Order, own: Order) -> bool:
    """Tell whether a run came before another. One that is dated after the present was made by a clock that was ahead.

    A run that `follows` that one has its real time last.
    """
    time = order[0] if order == order_of(order[0], None) else order[1]
    return order < own or time > datetime.now(UTC)


def list_dates(results_dir: Path) -> list[datetime]:
    return [date for _, (date, _) in list_in_order(results_dir)]


def place_last(manifest: Manifest, dates: Iterable[datetime]) -> None:
    """Have a new run come after the runs with these dates, even if the clock was ahead when they were made."""
    latest = max([*dates, manifest.follows or manifest.created])
    manifest.follows = latest if latest > manifest.created else None


def find(name: str, results_dir: str | Path, before: RunFolder | None = None) -> RunFolder:
    """Return the run that a folder, an id or `latest` stands for. A run that is itself named so comes first."""
    run = RunFolder.named(name, results_dir)
    if name != LATEST or run.manifest_path.exists():
        return run
    own = before.manifest().order if before and before.manifest_path.exists() else None
    if found := [one for one, order in list_in_order(Path(results_dir)) if own is None or order < own]:
        return found[-1]
    raise LabError(f"{Path(results_dir).absolute()} has no run that could be the latest")


def rolling_count(name: str) -> int | None:
    """Return the number in a name such as `last-5`, or None for any other."""
    found = re.fullmatch(r"last-([1-9]\d{0,2})", name.lower(), re.ASCII)
    return int(found[1]) if found else None


def find_baseline(name: str | None, run: RunFolder, gates: list[Gate]) -> str | None:
    """Return its folder, with links resolved: one may be moved to a later run. `name` is a folder or an id.

    A rolling baseline stays as it is named, since its runs are chosen when the gates are judged.
    """
    if not any(gate.needs_baseline for gate in gates):
        return None
    if not name:
        raise LabError(
            f"a gate needs a baseline; set lab_baseline to last-5, to a run's id or folder, or to {NO_BASELINE}"
        )
    if name.lower() == NO_BASELINE:
        return NO_BASELINE
    try:
        base = find(name, run.path.parent, run)
        if rolling_count(name) and not base.manifest_path.exists():
            return name.lower()
        base.manifest()
    except LabError as error:
        raise LabError(f"the baseline: {error}") from None
    if base.path.resolve() == run.path.resolve():
        raise LabError("the baseline is the run itself")
    return str(base.path.resolve())
