"""`ssdlab status` and `ssdlab watch`: where runs stand, as text, as JSON and as a live screen."""

from __future__ import annotations

import argparse
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from rich.console import Console, Group
from rich.live import Live as Screen
from rich.text import Text

from ...module_utils.schema import display
from ...module_utils.schema.errors import LabError
from .. import garbage, terminal
from ..plan import names
from ..run import activity, listing, remaining, status
from ..run.folder import RunFolder
from ..run.status import DriveStatus, HostState, HostStatus, RunStatus
from ..run.test_record import PhaseCost

_OF_STATUS = ("Host", "State", "Drive", "Done", "Test", "Phase", "Test left", "Host left", "Last heard")
_FIGURES = {
    "IOPS": ("iops", 1),
    "MB/s": ("bytes_per_s", 1e6),
    "Mean ms": ("lat_mean_us", 1000),
    "Max ms": ("lat_max_us", 1000),
    "°C": ("temperature_c", 1),
}
_OF_WATCH = ("Host", "Done", "Test", "Phase", *_FIGURES, "Test left", "Host left")
_REFRESH_S = 1.0
_AT_WORK = ("working", "finishing")


@garbage.left_alone()
def show_status(arguments: argparse.Namespace) -> str:
    found, unreadable = [], {}
    named = [run for name in arguments.runs for run in names.find_run_or_slices(name, arguments.results_dir)]
    for run in named or _list_candidates(Path(arguments.results_dir)):
        try:
            one = status.find(run)
        except (LabError, OSError) as error:
            if named:
                raise
            unreadable[run.path.name] = str(error)
        else:
            found += [one] if named or one.state in (*_AT_WORK, "no playbook", "incomplete") else []
    if arguments.json:
        return json.dumps({"runs": list(map(_as_json, found)), "unreadable": unreadable}, indent=1)
    blocks = [*map(_as_text, found), *(f"Run {name} cannot be read: {why}" for name, why in unreadable.items())]
    return "\n\n".join(blocks) or f"{Path(arguments.results_dir).absolute()} has no unfinished run."


def _list_candidates(results_dir: Path) -> list[RunFolder]:
    """Return the runs that may be unfinished, without reading the others whole."""
    runs = reversed(listing.newest_first(results_dir))
    return [run for run in runs if listing.may_be_running(run) or activity.read_playbook(run)]


def _worst_first(found: RunStatus) -> list[HostStatus]:
    return sorted(found.hosts, key=lambda host: get_args(HostState).index(host.state))


def _as_text(found: RunStatus) -> str:
    hosts = (host for host in _worst_first(found) if found.state != "incomplete" or host.state != "done")
    rows = [row for host in hosts for row in _rows_of_status(host)]
    advice = [one.describe() for one in found.remedies]
    return "\n".join([found.describe(), *([terminal.plain_table(_OF_STATUS, rows)] if rows else []), *advice])


def _rows_of_status(host: HostStatus) -> Iterator[list[str]]:
    heard = (
        ""
        if host.silent_s is None or host.state in ("incomplete", "done")
        else f"{display.duration(round(host.silent_s))} ago"
    )
    if not host.drives:
        yield [host.name, host.state, *[""] * 7]
    for drive in host.drives:
        done = _describe_count(drive.done, drive.tests, drive.unsuccessful)
        phase = ", ".join(filter(None, (drive.doing, drive.load))) + _describe_age(drive)
        left = _describe_left(drive.left), _describe_left(host.left)
        yield [host.name, host.state, drive.name, done, _describe_test(drive), phase, *left, heard]


def _describe_count(done: int, tests: int, unsuccessful: int) -> str:
    return f"{done}/{tests}" + (f", {unsuccessful} bad" if unsuccessful else "")


def _describe_test(drive: DriveStatus) -> str:
    test = drive.test
    return ", ".join(filter(None, (test.setup, test.case + test.which_repeat, drive.generator))) if test else ""


def _describe_age(drive: DriveStatus) -> str:
    is_stale = drive.figures_age_s is not None and not drive.figures
    return f" (as of {display.duration(round(drive.figures_age_s or 0))} ago)" if is_stale else ""


def _describe_left(costs: list[PhaseCost]) -> str:
    return remaining.describe_time(costs) if costs else ""


def _as_json(found: RunStatus) -> dict[str, Any]:
    def left(costs: list[PhaseCost]) -> dict[str, float | None]:
        """A fill takes as long as the drive needs, so with one the most is not known."""
        most_s = None if any(cost.untimed_bytes for cost in costs) else round(sum(cost.longest_s for cost in costs))
        return {"least_left_s": round(sum(cost.shortest_s for cost in costs)), "most_left_s": most_s}

    def of_drive(drive: DriveStatus) -> dict[str, Any]:
        counts = {"tests": drive.tests, "tests_done": drive.done, "tests_unsuccessful": drive.unsuccessful}
        now = {"test": drive.test and drive.test.id, "generator": drive.generator, "phase": drive.doing or None}
        figures = {"figures": drive.figures or None, "figures_age_s": _rounded(drive.figures_age_s)}
        return {"drive": drive.name, **counts, **now, "load": drive.load, **figures, **left(drive.left)}

    def of_host(host: HostStatus) -> dict[str, Any]:
        own = {"host": host.name, "state": host.state, "last_heard_s": _rounded(host.silent_s)}
        return {**own, **left(host.left), "drives": list(map(of_drive, host.drives))}

    return {
        "run": found.outline.run_id,
        "path": str(found.run.path),
        "campaign": found.outline.campaign.name,
        "state": found.state,
        "hosts": list(map(of_host, found.hosts)),
        "remedies": [vars(one) for one in found.remedies],
    }


def _rounded(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds, 1)


def watch(arguments: argparse.Namespace) -> str:
    """Show a run until its playbook has ended. Where there is no terminal, show it once."""
    run, console = listing.find(arguments.runs[0], arguments.results_dir), Console()
    found = status.find(run)
    if arguments.once or found.state not in _AT_WORK or not console.is_terminal:
        Console(width=None if console.is_terminal else 200).print(_render(found))
        return ""
    with Screen(_render(found), console=console, auto_refresh=False) as screen:
        screen.refresh()
        while found.state in _AT_WORK:
            time.sleep(_REFRESH_S)
            screen.update(_render(found := status.find(run)), refresh=True)
    return ""


def _render(found: RunStatus) -> Group:
    rows = [row for host in _worst_first(found) for row in _rows_of_watch(host)]
    table = terminal.grid(_OF_WATCH, rows, numeric=_FIGURES, wrapped=("Test", "Phase", "Test left", "Host left"))
    advice = (Text(one.describe()) for one in found.remedies)
    return Group(Text(found.describe(), style="bold"), table, *advice)


def _rows_of_watch(host: HostStatus) -> Iterator[list[str]]:
    from ..analysis import words  # noqa: PLC0415 - `ssdlab status` must be quick to start

    counts = {drive.name: (drive.done, drive.tests, drive.unsuccessful) for drive in host.drives}
    first = [host.name, _describe_count(*(sum(one[at] for one in counts.values()) for at in range(3)))]
    state = "" if host.state in ("working", "done") else host.state
    busy = [drive for drive in host.drives if drive.test]
    for drive in busy:
        figures = (words.number(drive.figures.get(column), divisor) for column, divisor in _FIGURES.values())
        phase = ": ".join(filter(None, (state, drive.doing))) + _describe_age(drive)
        left = _describe_left(drive.left), _describe_left(host.left)
        yield [*first, f"{drive.name}, {_describe_test(drive)}", phase, *figures, *left]
    if not busy:
        yield [*first, "", state, *[""] * (len(_FIGURES) + 1), _describe_left(host.left)]
