"""The runner's work for each interval, without the waits: `python replayed.py FOLDER INTERVALS`.

The folder has a test's spec.json, and dump.json, fio's output after a second. Each further second repeats that one.
"""

import json
import sys
from pathlib import Path

from ansible_collections.ssd.lab.plugins.module_utils.runner import test  # noqa: F401 (its memory counts)
from ansible_collections.ssd.lab.plugins.module_utils.runner.intervals import Intervals
from ansible_collections.ssd.lab.plugins.module_utils.runner.journal import Journal
from ansible_collections.ssd.lab.plugins.module_utils.runner.phase_tracker import PhaseTracker
from ansible_collections.ssd.lab.plugins.module_utils.schema.events import Interval
from ansible_collections.ssd.lab.plugins.module_utils.schema.spec import Spec


def after(text, seconds):
    document = json.loads(text)
    for side in (document["jobs"][0][direction] for direction in ("read", "write")):
        for key in ("io_bytes", "total_ios"):
            side[key] *= seconds
        for latency in (side["lat_ns"], side["clat_ns"]):
            latency["N"] *= seconds
            if "bins" in latency:
                latency["bins"] = {value: count * seconds for value, count in latency["bins"].items()}
    return document


def replay(folder, count):
    spec, text = Spec.from_json((folder / "spec.json").read_text()), (folder / "dump.json").read_text()
    phase = spec.phases[0]
    intervals, journal = Intervals(phase.steps[0]), Journal(folder)
    tracker = PhaseTracker(phase, phase.stop_rule, spec.layout.capacity)
    for second in range(1, count + 1):
        (interval,) = intervals.add(after(text, second), second, None)
        assert interval.figures["iops"] > 0
        value = tracker.take_interval(interval.figures, 1, 0)
        journal.write(Interval(journal.now(), 1, second, 1, interval.figures, value))


replay(Path(sys.argv[1]), int(sys.argv[2]))
