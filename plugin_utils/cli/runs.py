"""The commands that present a run."""

# ruff: noqa: PLC0415

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ...module_utils.schema.errors import LabError
from ..influxdb import settings
from ..plan import names
from ..results import recording
from ..results.columns import TABLES
from ..run import listing
from ..run.folder import RunFolder
from ..run.manifest import Destination, Manifest

if TYPE_CHECKING:
    from ..analysis.history import Gap, StoredRun

TOKEN_VARIABLE = settings.Settings.VARIABLE
FORMATS = ("svg", "png", "csv")

_DATABASE = ("url", "org", "bucket", "ca_file")


def only_run(arguments: argparse.Namespace) -> RunFolder:
    return listing.find(arguments.runs[0], arguments.results_dir)


@contextmanager
def database_of(arguments: argparse.Namespace, own: Destination | None = None) -> Iterator[settings.Settings]:
    """Lend the database that the arguments name. What they leave out is as in a run's `own`."""
    defaults = own.model_dump() if own else {}
    wanted = {**defaults, **{key: value for key in _DATABASE if (value := getattr(arguments, key))}}
    if "url" not in wanted or "bucket" not in wanted:
        raise LabError("no database is named; give --url and --bucket")
    database = settings.parse(wanted, "InfluxDB", root="")
    token = database.token.get_secret_value()
    try:
        yield database
    except LabError as error:
        raise LabError(f"{error}{'' if token else f'; note that ${TOKEN_VARIABLE} is not set'}") from None


@contextmanager
def runs_of(arguments: argparse.Namespace) -> Iterator[tuple[list[RunFolder], Path | None]]:
    """Lend the runs that the arguments name.

    If they are one run with a folder, that comes too, as the home of the output.
    """
    if not (arguments.url or arguments.bucket):
        runs = [listing.find(name, arguments.results_dir) for name in arguments.runs]
        yield runs, runs[0].path if len(runs) == 1 else None
        return
    from ..influxdb import download

    with tempfile.TemporaryDirectory(prefix="ssdlab-") as scratch:
        given = {name: RunFolder(Path(name).expanduser().absolute()) for name in arguments.runs}
        with database_of(arguments) as database:
            stored = {
                name: download.id_for(database, name) for name, run in given.items() if not run.manifest_path.exists()
            }
            runs = [
                download.download(database, stored[name], Path(scratch)) if name in stored else given[name]
                for name in arguments.runs
            ]
        yield runs, None


def history_elsewhere(arguments: argparse.Namespace, manifest: Manifest) -> Iterator[StoredRun | Gap]:
    """Yield the runs in the database that the arguments name, or else in the run's own, if there is one."""
    if manifest.influxdb or arguments.url or arguments.bucket:
        from ..influxdb import download

        with database_of(arguments, manifest.influxdb) as database:
            yield from download.runs_in(database)


def judge_if_due(run: RunFolder, arguments: argparse.Namespace) -> None:
    """Give a run its verdict if it has ended without one, as when its playbook wrote no report."""
    manifest = run.manifest()
    if manifest.lacks_judgement and manifest.status != "running" and run.is_writable:
        from ..report import verdict

        verdict.judge(run, history_elsewhere(arguments, manifest))


def checked_file(path: Path, option: str) -> Path:
    if path.is_dir() or not path.parent.is_dir():
        raise LabError(f"{option}: {path} must be a file in a folder that exists")
    return path


def report(arguments: argparse.Namespace) -> str:
    from ..report import build
    from ..report.style import Publication

    publication = Publication.read(arguments.style)
    with runs_of(arguments) as (runs, home):
        if home:
            judge_if_due(runs[0], arguments)
        page = arguments.output or (None if home else Path("report.html"))
        return build.build(runs, page and checked_file(page, "--output"), publication)


def export(arguments: argparse.Namespace) -> str:
    from ..report import build
    from ..report.style import Publication

    publication = Publication.read(arguments.style)
    with runs_of(arguments) as (runs, home):
        folder = arguments.output or (home or Path()) / "charts"
        return build.export(runs, folder, arguments.format or FORMATS, publication)


def tables(arguments: argparse.Namespace) -> str:
    run = only_run(arguments)
    recording.rebuild_tables(run)
    return f"Wrote {', '.join(run.table(name).name for name in TABLES)} in {run.path}"


def publish(arguments: argparse.Namespace) -> str:
    from ..influxdb.publish import publish as send

    if arguments.run_id is not None:
        names.check_run_id(arguments.run_id, "--run-id: ")
    run = only_run(arguments)
    judge_if_due(run, arguments)
    manifest = run.manifest()
    tests = [test for test in manifest.attempts if test.is_over]
    with database_of(arguments, manifest.influxdb) as target:
        lines = send(run, target, tests, with_manifest=True, run_id=arguments.run_id)
    if manifest.unpublished() != run.manifest().unpublished():
        from ..report import verdict

        verdict.refresh(run)
    count = sum(not test.superseded for test in tests)
    return f"Published {count} of {len(manifest.tests)} tests ({lines:,} lines) to {target.bucket} at {target.url}"


def import_(arguments: argparse.Namespace) -> str:
    from ..importing import run
    from ..importing.stated import LogLines, Order, Stated
    from ..report import build

    stated = Stated(
        device=arguments.device,
        format_name=arguments.format,
        order=arguments.jobs and Order(arguments.jobs),
        log_lines=arguments.log_lines and LogLines(arguments.log_lines),
        log_unit_ns={"ns": 1, "us": 1000}.get(arguments.log_unit),
    )
    return build.build([run.create(arguments.paths, arguments.results_dir, arguments.run_id, stated)])
