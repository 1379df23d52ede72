"""The `ssdlab` command, which works on results and never touches a host.

Each command imports what it needs, since the libraries for tables and for InfluxDB take a second to load.
"""

# ruff: noqa: PLC0415

from __future__ import annotations

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..module_utils.lab_error import LabError
from . import collection
from .influxdb import settings
from .results import recording
from .results.columns import TABLES
from .results.folder import RunFolder

TOKEN_VARIABLE = "INFLUX_TOKEN"  # The name that InfluxDB's own command line reads

_FORMATS = ("svg", "png", "csv")
_DATABASE = ("url", "org", "bucket", "ca_file")

Handler = Callable[[argparse.Namespace], str]


def main(argv: list[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        text = arguments.handler(arguments)
    except (LabError, OSError) as error:
        print(f"ssdlab: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    if text:
        print(text.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding))
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="ssdlab", description="Work on the results of ssdlab runs.")
    parser.add_argument("--version", action="version", version=f"ssdlab {collection.VERSION}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(
        name: str, handler: Handler, purpose: str, *, runs: str | int = 1, url: str = ""
    ) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        command.add_argument("runs", metavar="RUN", nargs=runs, help="a run's folder, or its id")
        command.add_argument("--results-dir", default="results", help="where to look for an id (default: results)")
        command.set_defaults(handler=handler)
        if url:
            group = command.add_argument_group("InfluxDB", f"{url} The token is read from ${TOKEN_VARIABLE}.")
            for option in ("url", "org", "bucket"):
                group.add_argument(f"--{option}")
            group.add_argument("--ca-file", help="the certificate authority of an https server")
        return command

    reading = "With --url and --bucket, each RUN that is not a folder is read from there."
    report = add("report", _report, "write the report of a run, or one of several runs", runs="+", url=reading)
    report.add_argument("--output", type=Path, help="the page (default: in the folder of one run, else ./report.html)")
    export = add("export", _export, "write every chart of the report as files", runs="+", url=reading)
    export.add_argument("--output", type=Path, help="the folder (default: charts in that of one run, else ./charts)")
    export.add_argument("--format", action="append", choices=_FORMATS, help="can be repeated (default: all)")
    watch = add("watch", _watch, "show where each host of a run stands")
    watch.add_argument("--once", action="store_true", help="print it once, as without a terminal")
    add("tables", _tables, "write the CSV tables again from raw/")
    add("publish", _publish, "send a run to InfluxDB", url="By default, the one that the run used.")
    return parser


def _find_run(name: str, results_dir: str) -> RunFolder:
    given = RunFolder(Path(name).expanduser().absolute())
    by_id = RunFolder.at(results_dir, name)
    return by_id if not given.manifest_path.exists() and by_id.manifest_path.exists() else given


def _only_run(arguments: argparse.Namespace) -> RunFolder:
    return _find_run(arguments.runs[0], arguments.results_dir)


@contextmanager
def _database(arguments: argparse.Namespace, defaults: dict[str, str]) -> Iterator[settings.Settings]:
    wanted = {**defaults, **{key: value for key in _DATABASE if (value := getattr(arguments, key))}}
    if "url" not in wanted or "bucket" not in wanted:
        raise LabError("no database is named; give --url and --bucket")
    token = os.environ.get(TOKEN_VARIABLE, "")
    database = settings.parse({**wanted, "token": token}, "InfluxDB", root="")
    try:
        yield database
    except LabError as error:
        raise LabError(f"{error}{'' if token else f'; note that ${TOKEN_VARIABLE} is not set'}") from None


@contextmanager
def _runs(arguments: argparse.Namespace) -> Iterator[tuple[list[RunFolder], Path | None]]:
    """Also the folder that is home to what is made of them, if they are one run that has one."""
    if not (arguments.url or arguments.bucket):
        runs = [_find_run(name, arguments.results_dir) for name in arguments.runs]
        yield runs, runs[0].path if len(runs) == 1 else None
        return
    from .influxdb import reader

    with tempfile.TemporaryDirectory(prefix="ssdlab-") as scratch:
        given = {name: RunFolder(Path(name).expanduser().absolute()) for name in arguments.runs}
        with _database(arguments, {}) as database:
            runs = [
                given[name] if given[name].manifest_path.exists() else reader.download(database, name, Path(scratch))
                for name in arguments.runs
            ]
        yield runs, None


def _report(arguments: argparse.Namespace) -> str:
    from .report import build

    with _runs(arguments) as (runs, home):
        page = arguments.output or (None if home else Path("report.html"))
        if page and (page.is_dir() or not page.parent.is_dir()):
            raise LabError(f"--output: {page} must be a file in a folder that exists")
        return build.build(runs, page)


def _export(arguments: argparse.Namespace) -> str:
    from .report import build

    with _runs(arguments) as (runs, home):
        return build.export(runs, arguments.output or (home or Path()) / "charts", arguments.format or _FORMATS)


def _watch(arguments: argparse.Namespace) -> str:
    from . import watch

    watch.watch(_only_run(arguments), once=arguments.once)
    return ""


def _tables(arguments: argparse.Namespace) -> str:
    run = _only_run(arguments)
    recording.rebuild_tables(run)
    return f"Wrote {', '.join(run.table(name).name for name in TABLES)} in {run.path}"


def _publish(arguments: argparse.Namespace) -> str:
    from .influxdb import publish

    run = _only_run(arguments)
    manifest = run.manifest()
    tests = [test for test in manifest.attempts if test.is_over]
    with _database(arguments, manifest.influxdb.model_dump() if manifest.influxdb else {}) as target:
        lines = publish.publish(run, target, tests, with_manifest=True)
    count = sum(not test.superseded for test in tests)
    return f"Published {count} of {len(manifest.tests)} tests ({lines:,} lines) to {target.bucket} at {target.url}"


if __name__ == "__main__":
    sys.exit(main())
