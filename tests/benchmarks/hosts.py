"""The cost of many hosts: aliases of this one, each with a file and one rate-limited test.

Runners are detached, so neither they nor their fios count. Modules and polls do, since the hosts are local.
"""

import json
import resource
import time

from benchmarks import Figure, alternately, fresh, processes, ratio
from rigs import influxdb, stop
from support import brief, read_manifest
from support.playbooks import Lab

MANY, FEW = 100, 10
# By then the polls of the last host to start have reached their longest pause.
SETTLE_S = 70
WAIT_S = 45


def aliases(home, hosts, seconds):
    lab = Lab(fresh(home))
    lab.hosts = {
        f"rig{number}": lab.local_host({"name": "scratch", "file": str(lab.home / f"{number}.img"), "size": "8MiB"})
        for number in range(hosts)
    }
    phase = {"duration": seconds, "max_duration": seconds, "interval": min(seconds, 60), "threads": 1, "queue_depth": 1}
    lab.campaign(brief(fill=False, precondition=phase, threads=[1]), fio_options={"rate_iops": 10})
    return lab


def children_cpu_s():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def review(home, hosts):
    """The CPU seconds for each host of a whole review with a short test."""
    lab, before = aliases(home, hosts, 2), children_cpu_s()
    played = lab.play()
    assert played.returncode == 0, played.stdout
    assert [test["status"] for test in read_manifest(lab.run)["tests"]] == ["ok"] * hosts
    return (children_cpu_s() - before) / hosts


def runners(lab):
    """The process ids of those that have begun a step."""
    journals = (path.read_text() for path in lab.home.glob("work/runs/*/*/*/journal.jsonl"))
    return [json.loads(text.partition("\n")[0])["pid"] for text in journals if '"kind":"step"' in text]


def waiting(home, database):
    """Memory, the controller's cores, and a host's percent of a core, in a long phase that is then cut short."""
    lab = aliases(home, MANY, 7200)
    lab.variables["lab_influxdb"] = database
    try:
        with lab.playing(quiet=True) as playbook:
            while len(runners(lab)) < MANY:
                assert playbook.poll() is None, "the playbook ended before all hosts had started"
                time.sleep(5)
            # So many runners and fios fill a small machine, and a controller that is starved would seem cheap.
            for pid in runners(lab):
                processes.put_last(pid)
            time.sleep(SETTLE_S)
            first = time.monotonic(), processes.ansible_cpu_s(playbook.pid), processes.cpu_s(playbook.pid)
            time.sleep(WAIT_S)
            last = time.monotonic(), processes.ansible_cpu_s(playbook.pid), processes.cpu_s(playbook.pid)
            memory = processes.ansible_memory_mb(playbook.pid)
            playbook.kill()
    finally:
        for pid in runners(lab):
            stop(pid, lab.home)
    seconds, own, with_hosts = (after - before for before, after in zip(first, last, strict=True))
    return memory, own / seconds, 100 * (with_hosts - own) / seconds / MANY


def measure(home, repeats):
    many, few = alternately(repeats, lambda: review(home, MANY), lambda: review(home, FEW))
    holds = ratio(many, few) <= 1.2
    yield Figure(f"CPU per host and test, {MANY} hosts", "s", many, f"{FEW} hosts", few, "1.2 times", holds)
    pid, server = influxdb.start(home / "influxdb")
    try:
        influxdb.query(server, "CREATE DATABASE hosts")
        samples = [waiting(home, {**server, "bucket": "hosts/autogen"}) for _ in range(repeats)]
    finally:
        stop(pid, home / "influxdb")
    memory, cores, polling = zip(*samples, strict=True)
    yield Figure(f"Controller's memory, {MANY} hosts", "MB", memory, target="4 GB", holds=max(memory) < 4000)
    yield Figure(f"Controller's CPU while {MANY} hosts run", "cores", cores, target="0.5", holds=max(cores) < 0.5)
    yield Figure("A host's CPU for answering it", "% of a core", polling)
