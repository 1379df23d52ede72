"""The `ssdlab` command, which works on files, and reaches hosts only by starting a playbook."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable
from datetime import date
from pathlib import Path

from ...module_utils.schema.errors import LabError
from .. import collection
from . import history, inputs, judging, merging, progress, runs, unattended

# What to print, and the exit status if it has one of its own.
Handler = Callable[[argparse.Namespace], str | tuple[str, int]]

_WITH_A_VERDICT = (judging.check, unattended.wait, merging.merge)


def main(argv: list[str] | None = None) -> int:
    exit_status = 0
    try:
        try:
            text, exit_status = _run(_parse(argv))
            if text:
                print(text.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding))
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader has seen enough. Python would otherwise fail again when it flushes at the exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return exit_status


def _parse(argv: list[str] | None) -> argparse.Namespace:
    parser = _parser()
    arguments, others = parser.parse_known_args(argv)
    if others and arguments.handler not in (unattended.start, unattended.stop):
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    arguments.for_ansible = others
    return arguments


def _run(arguments: argparse.Namespace) -> tuple[str, int]:
    try:
        outcome = arguments.handler(arguments)
    except BrokenPipeError:
        raise
    except (LabError, OSError) as error:
        print(f"ssdlab: {error}", file=sys.stderr)
        return "", judging.STATUSES["broken"] if arguments.handler in _WITH_A_VERDICT else 1
    except KeyboardInterrupt:
        return "", 130
    return (outcome, 0) if isinstance(outcome, str) else outcome


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="ssdlab", description="Work on ssdlab's campaigns and results.")
    parser.add_argument("--version", action="version", version=f"ssdlab {collection.VERSION}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, handler: Handler, purpose: str, count: str | int = 0, url: str = "") -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        command.set_defaults(handler=handler)
        if count:
            command.add_argument("runs", metavar="RUN", nargs=count, help="a run's folder, its id, or `latest`")
            command.add_argument("--results-dir", default="results", help="where to look for an id (default: results)")
        if url:
            group = command.add_argument_group("InfluxDB", f"{url} The token is read from ${runs.TOKEN_VARIABLE}.")
            for option in ("url", "org", "bucket"):
                group.add_argument(f"--{option}")
            group.add_argument("--ca-file", help="the certificate authority of an https server")
        return command

    init = add("init", inputs.init, "write an inventory, a campaign and an ansible.cfg to start from")
    init.add_argument("folder", nargs="?", type=Path, default=Path())
    validate = add("validate", inputs.validate, "check campaigns and inventories, by default this folder's")
    validate.add_argument("campaigns", metavar="CAMPAIGN", nargs="*")
    validate.add_argument("-i", "--inventory", type=Path, action="append", default=[])
    campaigns = add("campaigns", inputs.campaigns, "list the shipped campaigns, or print one to start from")
    campaigns.add_argument("name", metavar="NAME", nargs="?")
    add("schema", inputs.schema, "print the JSON Schema of a campaign")

    listing = add("list", history.list_, "list the runs")
    listing.add_argument("--results-dir", default="results", help="where they are (default: results)")
    purpose = "check and print the plan, and leave the review running; it takes ansible-playbook's arguments"
    add("start", unattended.start, purpose)
    standing = add("status", progress.show_status, "show every unfinished run, or those named, by host and drive", "*")
    standing.add_argument("--json", action="store_true", help="print it as JSON")
    purpose = "follow a run until its playbook has ended, and exit as `check` does"
    wait = add("wait", unattended.wait, purpose, 1, "A rolling baseline is also read from there.")
    wait.add_argument("--timeout", help=f"leave after this time, such as 5h, and exit with {unattended.STILL_RUNNING}")
    wait.set_defaults(baseline=None, campaign=None)
    stop = add("stop", unattended.stop, "end a run and keep its results; other arguments go to ansible-playbook")
    stop.add_argument(
        "run", metavar="RUN", nargs="?", help="a run's folder or its id (default: the only unfinished one)"
    )
    stop.add_argument("--results-dir", default="results", help="where to look for an id (default: results)")
    stop.add_argument("-i", "--inventory", action="append", default=[], help="(default: that of the run's playbook)")
    stop.add_argument("-e", "--extra-vars", action="append", default=[], help="as for ansible-playbook")
    purpose = "make one run of the parts that are named, or of all its job slices, and exit as `check` does"
    merge = add(
        "merge", merging.merge, purpose, "*", "With --url and --bucket, a part without a folder is read from there."
    )
    merge.add_argument("--run-id", required=True, help="the id of the whole run")
    merge.add_argument("--slices", type=int, help="how many parts it has (default: their lab_slices)")
    lacking = "a host of their inventory that the run is meant to lack, or a pattern such as 'spare*'"
    merge.add_argument("--without", action="append", default=[], metavar="HOST", help=lacking)
    merge.add_argument("--baseline", help="a run, last-5, or none (default: their lab_baseline)")
    watch = add("watch", progress.watch, "show where each host of a run stands", 1)
    watch.add_argument("--once", action="store_true", help="print it once, as without a terminal")
    reading = "With --url and --bucket, each RUN that is not a folder is read from there."
    report = add("report", runs.report, "write the report of a run, or one of several runs", "+", reading)
    report.add_argument("--output", type=Path, help="the page (default: in the folder of one run, else ./report.html)")
    export = add("export", runs.export, "write every chart of the report as files", "+", reading)
    export.add_argument("--output", type=Path, help="the folder (default: charts in that of one run, else ./charts)")
    export.add_argument("--format", action="append", choices=runs.FORMATS, help="can be repeated (default: all)")
    for command in (report, export):
        command.add_argument("--style", type=Path, help="a file with a title, names, colours, a size and charts")

    history_too = "A rolling baseline is also read from there, and so is a RUN that has no folder."
    purpose = "exit with 0 if a run passes, 1 if a gate fails or is inconclusive, and 2 if the run is broken"
    check = add("check", judging.check, purpose, 1, history_too)
    check.add_argument("--baseline", help="judge it against this baseline: a run, last-5, or none")
    check.add_argument("--campaign", help="judge it against the gates of this campaign")
    purpose = "take a run as the new level of rolling baselines"
    accept = add("accept", judging.accept, purpose, 1, "It is recorded there too, by default in the run's own.")
    accept.add_argument("--reason", help="why, for those who read later verdicts")
    purpose = "print how a second run differs from the first, or one drive of a run from another"
    compare = add("compare", judging.compare, purpose, "+", reading)
    compare.add_argument(
        "--pair", action="append", default=[], metavar="OLD=NEW", help="hold the drive NEW against OLD, by their names"
    )
    compare.add_argument("--output", type=Path, help="the page (default: comparison.html in the last run's folder)")
    compare.add_argument("--tolerance", default="3%", help="changes up to this are none (default: 3%%)")
    compare.add_argument("--all", action="store_true", help="list every result, and not only the main and changed ones")
    every = "With --url and --bucket, the runs are read from there."
    trend = add(
        "trend", history.trend, "show results over many runs, by default all, and find their changes", "*", every
    )
    trend.add_argument("--campaign", help="only the runs of the campaign with this name")
    trend.add_argument("--since", type=date.fromisoformat, metavar="YYYY-MM-DD", help="only the runs from this day on")
    trend.add_argument("--metric", action="append", default=[], help="as in a gate (default: the speed and p99)")
    trend.add_argument("--all", action="store_true", help="chart every result, and not only the main and changed ones")
    trend.add_argument("--output", type=Path, default=Path("trend.html"), help="the page (default: ./trend.html)")
    trend.add_argument("--json", type=Path, metavar="FILE", help="also write the changes to this file")
    dashboards = add("dashboards", history.dashboards, "write dashboards for Grafana")
    dashboards.add_argument(
        "--output", type=Path, default=Path("dashboards"), help="the folder (default: ./dashboards)"
    )

    importing = add("import", runs.import_, "make a run of fio's own outputs and logs")
    importing.add_argument("paths", metavar="PATH", nargs="+", type=Path, help="a file, or a folder to search")
    importing.add_argument("--results-dir", default="results", help="where the run goes (default: results)")
    importing.add_argument("--run-id", help="(default: the time)")
    importing.add_argument("--device", help="the drive's name (default: that of fio's target)")
    importing.add_argument("--format", help="the name of the format that it was in (default: unknown)")
    importing.add_argument(
        "--jobs", choices=("together", "apart"), help="whether jobs ran at the same time, where a file does not show it"
    )
    importing.add_argument(
        "--log-lines",
        choices=("io", "mean", "max"),
        help="whether a log's line is one I/O, or a window's mean or longest latency, where nothing shows it",
    )
    importing.add_argument(
        "--log-unit", choices=("ns", "us"), help="the unit of a latency log without its output: ns from fio 3 on"
    )
    add("tables", runs.tables, "write the CSV tables again from raw/", 1)
    publish = add("publish", runs.publish, "send a run to InfluxDB", 1, "By default, the one that the run used.")
    publish.add_argument("--run-id", help="its id in the database, where another run has its own")
    return parser
