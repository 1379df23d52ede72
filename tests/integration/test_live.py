"""What can be seen of a phase while it runs."""

import re
import statistics
import subprocess
from contextlib import contextmanager

import pytest

from rigs import influxdb, program, wait_for
from support import brief, read_manifest, read_table
from support.playbooks import TOOLS, environment, finish
from support.published import assert_database_equals_tables

NAME = "[red]{{ 7*7 }}"


@contextmanager
def terminal(folder, *command):
    """Yields a way to read its screen."""
    tmux = [program("tmux"), "-u", "-S", folder / "tmux.socket", "-f", "/dev/null"]
    own_size = {name: value for name, value in environment().items() if name not in ("COLUMNS", "LINES")}
    subprocess.run([*tmux, "new-session", "-d", "-x", "150", "-y", "20", *command], env=own_size, check=True)
    try:
        yield lambda: subprocess.run([*tmux, "capture-pane", "-p"], capture_output=True, text=True, check=False).stdout
    finally:
        subprocess.run([*tmux, "kill-server"], capture_output=True, check=False)


def first_intervals(folder, table, **wanted):
    """Return the figures of the second test's first three intervals of preconditioning, or None if it has fewer."""
    rows = [row for row in read_table(folder, table, phase="precondition", **wanted) if "/02-" in row["test"]]
    figures = ("elapsed_s", "duration_s", "iops")
    return [{name: float(row[name]) for name in figures} for row in rows[:3]] if len(rows) >= 3 else None


def test_the_folder_influxdb_and_watch_show_a_phase_that_is_still_running(lab, database):
    lab.hosts["rig"]["lab_devices"][0]["name"] = {"__ansible_unsafe": NAME}
    lab.variables["lab_influxdb"] = database
    precondition = {"duration": "10min", "max_duration": "10min", "interval": "500ms", "threads": 1}
    lab.campaign(brief(), brief(precondition=precondition), fio_options={"rate_iops": 500}, telemetry_interval="1s")
    with lab.playing() as playbook:
        try:
            lab.wait_for_io("02")
            with terminal(lab.home, TOOLS / "ssdlab", "watch", lab.run) as screen:
                line = (
                    rf"rig +1/2 +{re.escape(NAME)}, stock, 8k-70-30 +precondition +(4[89]\d|5[01]\d) .* 9 min (\d+) s"
                )
                first = wait_for(lambda: re.search(line, screen()), "the figures")
                wait_for(lambda: (now := re.search(line, screen())) and now[2] != first[2], "less time left")
            (own,) = lab.run.glob("raw/rig/02-*")
            rows = wait_for(lambda: first_intervals(own, "running", status="running"), "three intervals")
            live = wait_for(
                lambda: influxdb.query(
                    database, "SELECT * FROM ssdlab_live WHERE test =~ /02-/ AND phase = 'precondition'"
                ),
                "InfluxDB",
            )
            assert (live[0]["device"], live[0]["iops"]) == (NAME, rows[0]["iops"])
            assert read_manifest(lab.run)["tests"][1]["status"] == "running"
        finally:
            (lab.run / ".stop").touch()
            playbook.wait(120)
    assert playbook.stdout.count("TASK [") == 2, "the stopped test's, and the verdict's"
    assert re.search(r"\[1/2\] .*left on this host takes at least 10 min \d+ s\.", playbook.stdout)
    assert rows == first_intervals(lab.run, "intervals")
    lengths = [float(row["duration_s"]) for row in read_table(lab.run, "intervals", status="interrupted")]
    assert statistics.median(lengths) == pytest.approx(0.5, abs=0.1)
    assert not read_table(lab.run, "intervals", status="running")
    assert not (own / "running.csv").exists()
    assert_database_equals_tables(database, lab.run)
    assert (
        "Run run has ended, and is incomplete: 1 of 2 tests done" in finish([TOOLS / "ssdlab", "watch", lab.run]).stdout
    )
