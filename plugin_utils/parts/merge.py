"""Finding the parts of a run, in folders and in InfluxDB, and writing the folder of the whole."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ...module_utils.runner.workdir import JOURNAL
from ...module_utils.schema.errors import LabError
from ..influxdb import download
from ..influxdb.settings import Settings
from ..plan import names, stored_steps
from ..results import store
from ..results.columns import TABLES
from ..run import listing
from ..run.folder import RunFolder
from ..run.manifest import Manifest
from . import manifests


@dataclass(frozen=True)
class Wanted:
    """The run `run_id` in `results_dir`, made of the `parts` that are named, or else of all its job slices.

    A part that has no folder is read from the `database`. `slices` and `baseline` go before what the parts say.
    The run lacks any of the `hosts` that no part has, and any that --limit has kept out of all parts, unless it is
    meant to be `without` that one.
    """

    run_id: str
    results_dir: str
    parts: Sequence[str] = ()
    database: Settings | None = None
    slices: int | None = None
    baseline: str | None = None
    hosts: Sequence[str] = ()
    without: Sequence[str] = ()


def merge(wanted: Wanted) -> RunFolder:
    """Write the merged run, which is not yet judged. It takes the place of an earlier merge under its id."""
    run = names.run_folder(wanted.results_dir, wanted.run_id, "")
    earlier = run.manifest() if run.manifest_path.exists() else None
    if earlier and not earlier.merged_from:
        raise LabError(f"{run.path} is a run of its own, which is never overwritten; give the merged run another id")
    run.path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".merging-", dir=run.path.parent) as scratch:
        folders = list(_find_parts(wanted, Path(scratch, "parts")))
        parts = [folder.manifest() for folder in folders]
        for folder, part in zip(folders, parts, strict=True):
            store.check_tables(folder, part)
        whole = manifests.merge(parts, wanted.run_id, wanted.slices)
        manifests.note_lacking_hosts(whole, parts, wanted.hosts, wanted.without)
        if earlier:
            _check_replaces(earlier, whole)
            whole.levels = earlier.levels
            whole.accepted = earlier.accepted if earlier.nonce == whole.nonce else None
        whole.baseline = listing.find_baseline(wanted.baseline or whole.baseline, run, whole.campaign.gates)
        if wanted.database:
            whole.influxdb = wanted.database.destination()
        draft = RunFolder(Path(scratch, "new", "run"))
        # A part that comes from the database has no files of its own, and the earlier merge may have had them.
        keeps_files = earlier and not all((folder.path / "raw").exists() for folder in folders)
        _copy_files(draft, [run, *folders] if keeps_files else folders)
        _write(draft, whole, folders)
        if run.path.exists():
            run.path.rename(Path(scratch, "new", "replaced"))
        draft.path.rename(run.path)
    return run


def _check_replaces(earlier: Manifest, whole: Manifest) -> None:
    """A merged run may be the only copy of a part."""
    if lost := [part.run_id for part in earlier.merged_from if part not in whole.merged_from]:
        raise LabError(
            f"the run {earlier.run_id} was merged before, from a run {lost[0]} that is not among these parts; "
            "name all its parts, or use another id"
        )


def _find_parts(wanted: Wanted, scratch: Path) -> Iterator[RunFolder]:
    for number, name in enumerate(wanted.parts or _list_slices(wanted)):
        folder = RunFolder.named(name, wanted.results_dir)
        if folder.manifest_path.exists():
            yield folder
        elif wanted.database and "/" not in name:
            yield download.download(wanted.database, name, scratch / str(number))
        else:
            raise LabError(f"the part {name} is missing: {folder.path} has no manifest.json")


def _list_slices(wanted: Wanted) -> list[str]:
    ids = [run.path.name for run in names.list_slices(wanted.results_dir, wanted.run_id)]
    if wanted.database:
        ids += [one.name for one in download.runs_in(wanted.database)]
    if found := sorted({one for one in ids if names.may_be_slice_of(wanted.run_id, one)}):
        return found
    places = wanted.results_dir + (f" or in {wanted.database.title}" if wanted.database else "")
    raise LabError(f"there is no slice of the run {wanted.run_id} in {places}; name its parts")


def _copy_files(run: RunFolder, parts: list[RunFolder]) -> None:
    """A test's own rows name its part, so they are left to be made again from its journal."""
    run.path.mkdir(parents=True)
    for part in parts:
        for name in ("raw", "commands", "traces", stored_steps.FOLDER):
            if (part.path / name).is_dir():
                shutil.copytree(part.path / name, run.path / name, ignore=_leave_out_rows, dirs_exist_ok=True)


def _write(run: RunFolder, whole: Manifest, parts: list[RunFolder]) -> None:
    for table in TABLES:
        rows = pl.concat([_read_as_text(part, table) for part in parts], how="diagonal")
        cells = (pl.col(name) if name in rows.collect_schema() else pl.lit(None).alias(name) for name in TABLES[table])
        rows.select(cells).with_columns(run=pl.lit(whole.run_id)).sink_csv(run.table(table))
    run.save(whole)
    run.close()


def _leave_out_rows(_: str, entries: list[str]) -> list[str]:
    return [store.OWN_ROWS] if JOURNAL in entries else []


def _read_as_text(part: RunFolder, table: str) -> pl.LazyFrame:
    if "cautions" in TABLES[table] and "cautions" not in store.header(part, table):
        raise LabError(f"{part.path} has the tables of an early release; first run: ssdlab tables {part.path}")
    return pl.scan_csv(part.table(table), infer_schema=False, glob=False)
