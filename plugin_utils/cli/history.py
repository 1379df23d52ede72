"""The commands that look at many runs."""

# ruff: noqa: PLC0415

from __future__ import annotations

import argparse
import gc
import itertools
import json
import shutil
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from ...module_utils.schema.errors import LabError
from ...module_utils.system import atomic
from .. import collection, terminal
from ..campaign import figures
from ..results import store
from ..run import attempts, listing
from ..run.folder import RunFolder
from ..run.manifest import Manifest
from .runs import checked_file, database_of

if TYPE_CHECKING:
    from ..analysis.history import Averages, WholeRuns
    from ..analysis.trends import Trend

# A manifest is many thousand objects that are freed at once. With less, the collector would go through each in vain.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_READ_AHEAD = 4


def list_(arguments: argparse.Namespace) -> str:
    from ..analysis import summary

    rows = []
    for run in reversed(listing.newest_first(Path(arguments.results_dir))):
        try:
            manifest = run.manifest()
        except (LabError, OSError) as error:
            rows.append([run.path.name, "", "", "", "", f"unreadable: {error}"])
            continue
        drives = list(dict.fromkeys(test.device for test in manifest.tests))
        done = f"{sum(test.has_succeeded for test in manifest.tests)} of {len(manifest.tests)}"
        state = {"running": "unfinished", "stopped": "stopped"}.get(manifest.status)
        outcome = ", ".join(filter(None, (manifest.verdict, state, "accepted" if manifest.accepted else None)))
        names = ", ".join(drives) if len(drives) <= 3 else f"{len(manifest.devices)} devices"
        rows.append(
            [run.path.name, f"{manifest.created:%Y-%m-%d %H:%M}", summary.title(manifest), names, done, outcome]
        )
    if not rows:
        return f"{Path(arguments.results_dir).absolute()} has no runs."
    return terminal.table(("Run", "Started (UTC)", "Campaign", "Devices", "Tests done", "Verdict"), rows)


def trend(arguments: argparse.Namespace) -> str:
    from ..analysis.trends import Trend
    from ..report import trend_page

    page = checked_file(arguments.output, "--output")
    listed = arguments.json and checked_file(arguments.json, "--json")
    try:
        found = Trend(list(dict.fromkeys(map(figures.name, arguments.metric))))
    except ValueError as error:
        raise LabError(f"--metric: {error}") from None
    if unread := [name for name in found.columns if name in figures.OF_TELEMETRY]:
        raise LabError(f"--metric: {unread[0]} is in the telemetry, and a trend reads only the averages")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    (_from_database if arguments.url or arguments.bucket else _from_folders)(arguments, found)
    if not found.runs:
        raise LabError("\n".join(["there is no run to make a trend of", *found.left_out.values()]))
    changes = found.conclude()
    atomic.write_text(page, trend_page.render(found, changes, every=arguments.all))
    if listed:
        atomic.write_text(listed, json.dumps([change.as_mapping() for change in changes], indent=1) + "\n")
    return f"{trend_page.text(found, changes)}\n\nPage: {page}"


def _is_wanted(arguments: argparse.Namespace, manifest: Manifest, whole_runs: WholeRuns) -> bool:
    if not whole_runs.admit(manifest):
        return False
    is_recent = arguments.since is None or manifest.began.date() >= arguments.since
    return is_recent and arguments.campaign in (None, manifest.campaign.name)


def _from_folders(arguments: argparse.Namespace, found: Trend) -> None:
    """A folder of runs stands for all of them. One that cannot be read is left out, by name."""
    from ..analysis.history import StoredRun, WholeRuns
    from ..results import frames

    whole_runs = WholeRuns()
    runs: list[RunFolder] = [] if arguments.runs else listing.newest_first(Path(arguments.results_dir))[::-1]
    for name in arguments.runs:
        run = listing.find(name, arguments.results_dir)
        if not run.path.exists():
            raise LabError(f"{run.path} does not exist")
        runs += [run] if run.manifest_path.exists() else listing.newest_first(run.path)[::-1] or [run]

    def read(run: RunFolder) -> Averages:
        return found.index(frames.read(run, "averages", found.columns))

    # Polars reads the next few tables on another core, while this one reads the manifests.
    with ThreadPoolExecutor(1) as reader:
        reads = (reader.submit(read, run) for run in runs)
        ahead = deque(itertools.islice(reads, _READ_AHEAD))
        for run in runs:
            ahead.extend(itertools.islice(reads, 1))
            averages = ahead.popleft()
            try:
                if _is_wanted(arguments, manifest := run.manifest(), whole_runs):
                    store.check_tables(run, manifest, ["averages"])
                    if attempts.group_kept(manifest):  # Its rows cannot be chosen without its manifest.
                        continued = StoredRun.from_folder(run)
                        found.add(continued.manifest, found.index(continued.read("averages", found.columns)))
                    else:
                        found.add(manifest, averages.result())
            except (LabError, OSError) as error:
                found.left_out[run.path.name] = str(error)


def _from_database(arguments: argparse.Namespace, found: Trend) -> None:
    from ..analysis.history import Gap, WholeRuns
    from ..influxdb import download

    whole_runs = WholeRuns()
    with database_of(arguments) as database:
        for run in download.runs_in(database, [download.id_for(database, name) for name in arguments.runs]):
            try:
                if isinstance(run, Gap):
                    found.left_out[run.name] = run.why
                elif _is_wanted(arguments, run.manifest, whole_runs):
                    found.add(run.manifest, found.index(run.read("averages", found.columns)))
            except LabError as error:
                found.left_out[run.name] = str(error)


def dashboards(arguments: argparse.Namespace) -> str:
    arguments.output.mkdir(parents=True, exist_ok=True)
    shipped = sorted(collection.DASHBOARDS.glob("*.json"))
    if arguments.output.resolve() != collection.DASHBOARDS.resolve():
        for path in shipped:
            shutil.copyfile(path, arguments.output / path.name)
    names = ", ".join(path.name for path in shipped)
    return f"Wrote {names} in {arguments.output.absolute()}. In Grafana, they need a data source with InfluxQL."
