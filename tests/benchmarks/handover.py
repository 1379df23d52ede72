"""Idle time and overlap between steps that read and write by turns, from the kernel's counters."""

import itertools
import statistics
import subprocess
import time
from datetime import datetime
from functools import partial

from benchmarks import Figure, alternately, fresh, loops, ratio
from rigs import CACHE, is_alive, loop, program
from support import MIB
from support.bench import Bench

STEPS = 10
DEPTH = 4
# Partition probes and udev read a device that was just closed.
_FEWEST_IOS = 500


def watch(path, is_running):
    """The time and the number of completions, whenever there are new reads or writes."""
    seen, last = {"reads": [], "writes": []}, loop.counters(path)
    while is_running():
        now, moment = loop.counters(path), time.monotonic()
        for direction, events in seen.items():
            if now[direction] != last[direction]:
                events.append((moment, now[direction] - last[direction]))
        last = now
        time.sleep(0.0005)
    return seen


def spans(events):
    """When each step of one direction began and ended. The other direction's steps take a second."""
    breaks = [index + 1 for index, (a, b) in enumerate(itertools.pairwise(events)) if b[0] - a[0] > 0.1]
    bursts = (events[start:end] for start, end in itertools.pairwise([0, *breaks, len(events)]))
    return [(burst[0][0], burst[-1][0]) for burst in bursts if sum(count for _, count in burst) >= _FEWEST_IOS]


def gaps_ms(seen):
    """An overlap is negative."""
    steps = sorted(span for events in seen.values() for span in spans(events))
    assert len(steps) >= STEPS, f"saw {len(steps)} of {STEPS} steps"
    return [1000 * (after[0] - before[1]) for before, after in itertools.pairwise(steps[:STEPS])]


def of_ssdlab(home, device, threads):
    bench, seen = Bench(fresh(home), program("fio")), {}
    bench.device = device
    bench.meanwhile = lambda bench: seen.update(watch(device["path"], lambda: is_alive(bench.pid)))
    grid = {"read_pcts": [100, 0], "block_sizes": ["4KiB"], "threads": threads, "queue_depth": DEPTH}
    rounds = {"step": "1s", "min_rounds": STEPS // 2, "max_rounds": STEPS // 2}
    assert bench.run({"method": "snia-iops", "wipc": False, **grid, **rounds})[0].status == "ok"
    return gaps_ms(seen)


def longest_silences_ms(home, device, threads, step):
    """A matrix sorts its loads by direction, so its handovers are found as the silences around each step's start."""
    bench, seen = Bench(fresh(home), program("fio")), {}
    bench.device = device
    bench.meanwhile = lambda bench: seen.update(watch(device["path"], lambda: is_alive(bench.pid)))
    loads = {"read_pcts": 0, "threads": threads, "queue_depths": list(range(DEPTH, DEPTH + STEPS)), "ramp": 0}
    assert (
        bench.run({"method": "matrix", "fill": False, "precondition": False, **loads, "step": step})[0].status == "ok"
    )
    offset, moments = time.time() - time.monotonic(), [moment for moment, _ in seen["writes"]]
    starts = [datetime.fromisoformat(row["time"]).timestamp() - offset for row in bench.rows("points")]
    silences = [(before, after - before) for before, after in itertools.pairwise(moments)]
    return [1000 * max(length for at, length in silences if abs(at - start) < 0.2) for start in starts[1:]]


def of_command(command, path):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        seen = watch(path, lambda: process.poll() is None)
    assert process.returncode == 0
    return gaps_ms(seen)


def of_bench_fio(home, path, threads):
    options = f"-t device -e libaio -m randread --runtime 1 --time-based --quiet --numjobs {threads} --iodepth".split()
    depths = map(str, range(DEPTH, DEPTH + STEPS))
    tool = program("bench-fio", CACHE / "bench-fio/bin")
    return of_command([tool, "-d", path, "-o", fresh(home), *options, *depths], path)


def of_shell(path, threads):
    job = f"--name=a --direct=1 --ioengine=libaio --runtime=1 --time_based --numjobs={threads} --iodepth={DEPTH}"
    script = f'for rw in {"randread randwrite " * (STEPS // 2)}; do fio {job} --rw=$rw --filename="$0"; done'
    return of_command(["sh", "-c", script, path], path)


def figures(home, repeats, device, threads):
    runs = alternately(
        repeats,
        lambda: of_ssdlab(home, device, threads),
        lambda: of_bench_fio(home, device["path"], threads),
        lambda: of_shell(device["path"], threads),
    )
    ours, bench_fio, shell = ([max(0, gap) for run in each for gap in run] for each in runs)
    name, holds = f"Idle between steps, {threads}T", statistics.median(ours) <= 20 and ratio(ours, bench_fio) <= 1 / 15
    yield Figure(name, "ms", ours, "bench-fio", bench_fio, "20 ms, and a fifteenth", holds)
    yield Figure(name, "ms", ours, "A shell loop", shell)
    steps = ({"precision": "50%", "min": "1s"}, "1s")
    runs_of_steps = alternately(repeats, *(partial(longest_silences_ms, home, device, threads, step) for step in steps))
    precise, fixed = ([gap for run in each for gap in run] for each in runs_of_steps)
    name = f"Longest silence around the end of a precise step, {threads}T"
    yield Figure(name, "ms", precise, "Of a fixed step", fixed, "20 ms", statistics.median(precise) <= 20)
    overlaps = [max(0, -gap) for run in runs[0] for gap in run]
    yield Figure(f"Overlap of steps, {threads}T", "ms", overlaps, target="None over 20 ms", holds=max(overlaps) <= 20)


def measure(home, repeats):
    with loops.in_memory(64 * MIB) as device:
        for threads in (1, 16):
            yield from figures(home, repeats, device, threads)
