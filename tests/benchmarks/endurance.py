"""The runner over a long phase of one-second intervals, replayed from a second of real fio."""

import shutil
import sys
from pathlib import Path

from benchmarks import Figure, alternately, fresh, processes, ratio
from rigs import program
from support import brief
from support.bench import Bench

HOUR = 3600


def record(home):
    bench = Bench(fresh(home), program("fio"))
    bench.meanwhile = lambda bench: shutil.copy(bench.on_host / "spec.json", home)
    phase = {"duration": "1s", "max_duration": "1s", "interval": "1s"}
    assert bench.run(brief(fill=False, precondition=phase))[0].status == "ok"
    shutil.copy(bench.raw("*precondition*.json")[0], home / "dump.json")


def replay(home, count):
    cost = processes.cost_of([sys.executable, "-P", Path(__file__).with_name("replayed.py"), home, str(count)])
    return cost.peak_mb, 100 * cost.cpu_s / count


def measure(home, repeats):
    record(home)
    runs = alternately(repeats, lambda: replay(home, 12 * HOUR), lambda: replay(home, HOUR))
    (memory, cpu), (short_memory, short_cpu) = (zip(*each, strict=True) for each in runs)
    holds = max(memory) < 50 and ratio(memory, short_memory) <= 1.05
    yield Figure("Runner's memory over 12 h", "MB", memory, "1 h", short_memory, "Flat, and 50 MB", holds)
    holds = max(cpu) < 2 and ratio(cpu, short_cpu) <= 1.2
    yield Figure("Runner's CPU over 12 h", "% of a core", cpu, "1 h", short_cpu, "Flat, and 2%", holds)
