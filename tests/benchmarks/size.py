"""Memory and handover with 16 threads of the null engine, on a large target and on a small one."""

import statistics
import time

from ansible_collections.ssd.lab.plugins.plugin_utils.run import journals
from benchmarks import Figure, alternately, fresh, loops, processes, ratio
from rigs import is_alive, program
from support import brief
from support.bench import Bench


def run(home, size):
    """The peak memory of the runner with its fios, and the median wait from a step's end to the next one's release."""
    bench, memory = Bench(fresh(home), program("fio")), []

    def watch(bench):
        while is_alive(bench.pid):
            memory.append(processes.memory_mb(bench.pid))
            time.sleep(0.2)

    bench.meanwhile = watch
    test = brief(fill=False, threads=[16], queue_depths=[1, 2, 4, 8, 16], step="1s")
    with loops.in_memory(size) as bench.device:
        assert bench.run(test, engine="null", fio_options={"rate_iops": 5000})[0].status == "ok"
    waits = (getattr(event, "waited_ms", None) for event in journals.read(bench.raw("journal.jsonl")[0].parent))
    return max(memory), statistics.median(wait for wait in waits if wait is not None)


def measure(home, repeats):
    runs = alternately(repeats, lambda: run(home, 61_440 * 10**9), lambda: run(home, 1_024 * 10**6))
    (memory, waits), (small_memory, small_waits) = (zip(*each, strict=True) for each in runs)
    holds = ratio(memory, small_memory) <= 1.05
    yield Figure("Memory of runner and fio, 61 TB", "MB", memory, "1 GB", small_memory, "Within 5%", holds)
    holds = statistics.median(waits) <= max(small_waits) + 1
    yield Figure("Wait for the next release, 61 TB", "ms", waits, "1 GB", small_waits, "Within 1 ms", holds)
