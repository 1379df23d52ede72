"""Cutting a test short at a chosen step, and checking what became of its loads."""

import json
import os
import signal
from collections import Counter
from pathlib import Path

from rigs import wait_for
from support import read_table


def list_events(journal):
    text = journal.read_text() if journal.exists() else ""
    return [json.loads(line) for line in text.splitlines(keepends=True) if line.endswith("}\n")]


def has_begun(events, loads):
    """Tell whether so many loads have ended, and the next one has begun."""
    measured = {one["step"] for one in events if one["kind"] == "step" and one["labels"]["measured"]}
    ended = {one["step"] for one in events if one["kind"] == "point"}
    return len(measured & ended) >= loads and bool(measured - ended)


def kill(runner, victim):
    """The runner's oldest child is the fio of the step that runs."""
    oldest_fio = Path(f"/proc/{runner}/task/{runner}/children").read_text().split()[:1]
    for pid in [runner] if victim == "runner" else map(int, oldest_fio):
        os.kill(pid, signal.SIGKILL)


def cut_once(bench, loads, victim="fio"):
    """Have the bench's next runner lose that process in the load after so many."""

    def meanwhile(bench):
        bench.meanwhile = lambda _: None
        wait_for(lambda: has_begun(list_events(bench.on_host / "journal.jsonl"), loads), "the load", 120)
        kill(bench.pid, victim)

    bench.meanwhile = meanwhile


def results(run):
    """The rows that a reader counts."""
    return read_table(run, "averages", status="ok")


def assert_each_load_once(run, loads):
    """Each load is a result once, and by the journals none was begun again after it had ended."""
    assert Counter((row["test"], row["load"]) for row in results(run)) == dict.fromkeys(loads, 1)
    ended = set()
    for journal in sorted(
        run.glob("raw/*/*/journal.jsonl"), key=lambda path: int((path.parent.name + "-attempt-1").split("-attempt-")[1])
    ):
        test, steps = journal.parent.relative_to(run / "raw").as_posix().partition("-attempt-")[0], {}
        for event in list_events(journal):
            if event["kind"] == "step" and event["labels"]["measured"] and not event["skipped"]:
                steps[event["step"]] = test, event["labels"]["load"]
                assert steps[event["step"]] not in ended
            elif event["kind"] == "point" and event["status"] == "ok" and event["step"] in steps:
                ended.add(steps[event["step"]])
    assert ended == set(loads)
