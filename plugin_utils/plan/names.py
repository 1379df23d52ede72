"""Names of runs and tests, which are also names of folders."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection
from datetime import datetime
from pathlib import Path

from ...module_utils.schema.errors import LabError
from ..results.columns import TABLES
from ..run import listing
from ..run.folder import RunFolder

_SAFE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")
_OF_A_SLICE = "-slice-"


def slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", name)[:40].strip("-") or "x"


def host_folder(host: str) -> str:
    # Two odd host names can share a slug.
    return host if _SAFE.fullmatch(host) else f"{slug(host)}-{hashlib.sha256(host.encode()).hexdigest()[:6]}"


def test_id(host: str, number: int, *words: str) -> str:
    return f"{host_folder(host)}/{number:02}-{'-'.join(map(slug, words))}"


def with_number(test_id: str, number: int) -> str:
    folder, _, name = test_id.partition("/")
    return f"{folder}/{number:02}-{name.partition('-')[2]}"


def slice_id(results_dir: str, run_id: str, hosts: Collection[str]) -> str:
    """Return the id of a job slice's own run. AWX tells a slice nothing of its number, so its first host names it.

    A slice that has any of the hosts already is resumed, whichever host comes first now.
    """
    if not run_id:
        raise LabError("with lab_slices, all slices need the same lab_run_id, by which they are merged; set one")
    named = RunFolder.at(results_dir, run_id)
    if _OF_A_SLICE in run_id and named.manifest_path.exists() and named.manifest().is_slice:
        return run_id
    own = sorted(
        run.path.name for run in list_slices(results_dir, run_id) if not set(hosts).isdisjoint(run.list_hosts())
    )
    if own[1:]:
        raise LabError(f"these hosts are in the slices {' and '.join(own)}; give each slice the hosts that it had")
    return own[0] if own else f"{run_id}{_OF_A_SLICE}{host_folder(min(hosts))}"


def list_slices(results_dir: str, whole_id: str) -> list[RunFolder]:
    return [run for run in listing.newest_first(Path(results_dir))[::-1] if may_be_slice_of(whole_id, run.path.name)]


def find_run_or_slices(name: str, results_dir: str) -> list[RunFolder]:
    """Return the run that a user names. Until slices have been merged, the id of the whole stands for them."""
    run = listing.find(name, results_dir)
    return [run] if run.manifest_path.exists() else list_slices(results_dir, name) or [run]


def may_be_slice_of(whole_id: str, run_id: str) -> bool:
    return run_id.startswith(whole_id + _OF_A_SLICE)


def check_run_id(run_id: str, source: str = "the id ") -> None:
    if not _SAFE.fullmatch(run_id):
        raise LabError(f"{source}{run_id!r} must be up to 100 letters, digits and ._-, starting with no sign")


def run_folder(results_dir: str, run_id: str | None, campaign: str) -> RunFolder:
    """Return the folder of a run, new or to be resumed. It is not created here."""
    if not run_id:
        run_id = stem = f"{datetime.now().astimezone():%Y%m%d-%H%M%S}-{slug(campaign)}"
        number = 1
        while RunFolder.at(results_dir, run_id).path.exists():
            number += 1
            run_id = f"{stem}-{number}"
    check_run_id(run_id, "lab_run_id: ")
    run = RunFolder.at(results_dir, run_id)
    if run.path.exists() and not run.manifest_path.exists():
        # A playbook that is killed while it creates its run leaves these.
        own = (".lock", "traces", "steps", *(run.table(name).name for name in TABLES))
        is_begun = (run.path / ".lock").exists() and not (run.path / "raw").exists()
        if not run.path.is_dir() or any(
            not is_begun or (path.name not in own and path.suffix != ".tmp") for path in run.path.iterdir()
        ):
            raise LabError(
                f"lab_run_id: {run.path} holds something else than a run, which is never overwritten; use another id"
            )
    return run
