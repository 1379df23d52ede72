"""The `ssdlab` command, which works on results and never touches a host."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path

from ..module_utils.lab_error import LabError
from . import collection
from .influxdb import publish, settings
from .report import build
from .results import recording
from .results.columns import TABLES
from .results.folder import RunFolder

TOKEN_VARIABLE = "INFLUX_TOKEN"  # The name that InfluxDB's own command line reads

Handler = Callable[[RunFolder, argparse.Namespace], str]


def main(argv: list[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        text = arguments.handler(_find_run(arguments.run, arguments.results_dir), arguments)
    except (LabError, OSError) as error:
        print(f"ssdlab: {error}", file=sys.stderr)
        return 1
    print(text.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding))
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="ssdlab", description="Work on the results of ssdlab runs.")
    parser.add_argument("--version", action="version", version=f"ssdlab {collection.VERSION}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, handler: Handler, purpose: str, epilog: str | None = None) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=purpose, description=purpose.capitalize() + ".", epilog=epilog)
        command.add_argument("run", metavar="RUN", help="a run's folder, or its id")
        command.add_argument("--results-dir", default="results", help="where to look for an id (default: results)")
        command.set_defaults(handler=handler)
        return command

    add("report", lambda run, _: build.build(run), "write report.html and junit.xml again")
    add("tables", _tables, "write the CSV tables again from raw/")
    publishing = add("publish", _publish, "send a run to the database", f"The token is read from ${TOKEN_VARIABLE}.")
    for option in ("url", "org", "bucket"):
        publishing.add_argument(f"--{option}", help=f"InfluxDB's {option} (default: the one that the run used)")
    publishing.add_argument("--ca-file", help="the certificate authority of an https server")
    return parser


def _find_run(name: str, results_dir: str) -> RunFolder:
    given = RunFolder(Path(name).expanduser().absolute())
    by_id = RunFolder.at(results_dir, name)
    return by_id if not given.manifest_path.exists() and by_id.manifest_path.exists() else given


def _tables(run: RunFolder, _: argparse.Namespace) -> str:
    recording.rebuild_tables(run)
    return f"Wrote {', '.join(run.table(name).name for name in TABLES)} in {run.path}"


def _publish(run: RunFolder, arguments: argparse.Namespace) -> str:
    manifest = run.manifest()
    wanted = manifest.influxdb.model_dump() if manifest.influxdb else {}
    wanted.update({key: value for key in ("url", "org", "bucket", "ca_file") if (value := getattr(arguments, key))})
    if "url" not in wanted or "bucket" not in wanted:
        raise LabError(f"run {manifest.run_id} names no database; give --url and --bucket")
    token = os.environ.get(TOKEN_VARIABLE, "")
    target = settings.parse({**wanted, "token": token}, "publish", root="")
    tests = [test for test in manifest.attempts if test.is_over]
    try:
        lines = publish.publish(run, target, tests)
    except LabError as error:
        raise LabError(f"{error}{'' if token else f'; note that ${TOKEN_VARIABLE} is not set'}") from None
    count = sum(not test.superseded for test in tests)
    return f"Published {count} of {len(manifest.tests)} tests ({lines:,} lines) to {target.bucket} at {target.url}"


if __name__ == "__main__":
    sys.exit(main())
