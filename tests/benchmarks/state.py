"""The time to change one test's state in a large run and in a small one, and how often a journal is read."""

import shutil
import sys
import time
from collections import Counter

from ansible_collections.ssd.lab.plugins.plugin_utils.results import recording
from ansible_collections.ssd.lab.plugins.plugin_utils.results.recording import Preparation
from ansible_collections.ssd.lab.plugins.plugin_utils.run.folder import RunFolder
from benchmarks import Figure, alternately, fresh, ratio, release
from support import brief
from support.constructed import Drive, construct

# The same for the last release: the milliseconds of one change among 8,000 tests, and the reads of a journal.
IN_THE_RELEASE = """
import json, pathlib, sys, time
from ansible_collections.ssd.lab.plugins.plugin_utils.recording import changes
from support import brief
from support.constructed import Drive, construct
run, reads = construct(pathlib.Path(sys.argv[1]), Drive(), test=brief()), []
(test,) = run.manifest().tests
sys.addaudithook(lambda event, words: event == "open" and str(words[0]).endswith("journal.jsonl") and reads.append(1))
changes.conclude(run, test.id)
with run.editing() as manifest:
    manifest.tests += [test.next_attempt().model_copy(update={"id": f"rig1/{number}"}) for number in range(7999)]
began = time.perf_counter()
changes.note_on_host(run, test.id, test.host)
print(json.dumps([1000 * (time.perf_counter() - began), len(reads)]))
"""

opened = Counter()


def note_open(event, arguments):
    if event == "open":
        opened[str(arguments[0])] += 1


def planned(finished, home, hosts, tests_of_a_host):
    """A run of copies of a finished run's only test. None has begun, and the first eight have its journal."""
    run, manifest = RunFolder(fresh(home) / "run"), finished.manifest()
    (test,), (device,), (rig,) = manifest.tests, manifest.devices, manifest.hosts.values()
    manifest.hosts = {f"rig{number}": rig for number in range(hosts)}
    manifest.devices = [device.model_copy(update={"host": host}) for host in manifest.hosts]
    pending = test.next_attempt()
    manifest.tests = [
        pending.model_copy(update={"id": f"{host}/{number:02}-test", "host": host, "attempt": 1})
        for host in manifest.hosts
        for number in range(tests_of_a_host)
    ]
    recording.create(run, manifest, {})
    for one in manifest.tests[:8]:
        shutil.copytree(finished.raw(test), run.raw(one))
    return run, iter(manifest.tests[:8])


def milliseconds(work):
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)


def one_test(run, tests):
    """The time of each change in the life of the run's next test, and how often its journal was opened."""
    test = next(tests)
    erased = {"name": test.device, "path": "", "method": "any", "purge": True, "time": time.time()}
    works = {
        "see whether it is due": lambda: recording.due_tests(run, [test.id], 1),
        "begin": lambda: recording.begin(run, test.id, Preparation.from_results([{"erased": [erased]}])),
        "note its host": lambda: recording.note_on_host(run, test.id, test.host),
        "fail": lambda: recording.fail(run, test.id, "for a reason"),
        "conclude": lambda: recording.note_collected(run, test.id, test.host, None, rebooted=False),
        "note it as published": lambda: recording.note_published(run, test),
    }
    opened.clear()
    found = {name: milliseconds(work) for name, work in works.items()}
    return {**found, "reads": opened[str(run.raw(test) / "journal.jsonl")]}


def measure(home, repeats):
    sys.addaudithook(note_open)
    finished = construct(fresh(home), Drive(), test=brief())
    shapes = {"1,000 hosts": (1000, 8), "one host": (1, 8000)}
    runs = [planned(finished, home, *shape) for shape in ((1, 8), *shapes.values())]
    small, *large = alternately(min(7, 2 * repeats + 1), *(lambda run=run: one_test(*run) for run in runs))

    def figure(name, keys, results):
        values, baseline = ([sum(one[key] for key in keys) for one in each] for each in (results, small))
        return Figure(name, "ms", values, "Of 8 tests", baseline, "2 times", ratio(values, baseline) <= 2)

    for where, results in zip(shapes, large, strict=True):
        keys = ["begin", "note its host", "fail", "note it as published"]
        yield figure(f"Four changes of one of 8,000 tests on {where}", keys, results)
        yield figure(f"Concluding one of 8,000 tests on {where}", ["conclude"], results)
    yield figure("A host's look at its own of 8,000 tests on 1,000 hosts", ["see whether it is due"], large[0])
    reads = [one["reads"] for one in small]
    change_ms, released_reads = release.run(home, IN_THE_RELEASE)
    values = [one["note its host"] for one in large[1]]
    yield Figure("One change of one of 8,000 tests", "ms", values, release.COMMIT, [change_ms])
    name = "Reads of a journal to conclude its test"
    yield Figure(name, "times", reads, release.COMMIT, [released_reads], "1 or 2", max(reads) <= 2)
