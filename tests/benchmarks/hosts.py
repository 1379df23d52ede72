"""The cost of many hosts: aliases of this one, each with a file, and one test that waits for them all to run."""

import resource
import time
from dataclasses import dataclass

from benchmarks import Figure, alternately, fresh, processes, ratio
from support import brief, read_manifest
from support.playbooks import Lab

# Long enough for the last of 100 hosts to start, on two cores, before the first ends.
PHASE_S = 300
WAIT_S = 40


@dataclass
class Review:
    cpu_s: float
    peak_mb: float
    waiting_cores: float
    polling_pct: float
    complete: int


def children_cpu_s():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def review(home, hosts):
    """Runners are detached, so neither they nor their fios count. Modules do, since the hosts are local."""
    lab = Lab(fresh(home))
    lab.hosts = {
        f"rig{number}": lab.local_host({"name": "scratch", "file": str(lab.home / f"{number}.img"), "size": "8MiB"})
        for number in range(hosts)
    }
    phase = {"duration": PHASE_S, "max_duration": PHASE_S, "interval": "60s", "threads": 1, "queue_depth": 1}
    lab.campaign(brief(fill=False, precondition=phase, threads=[1]), fio_options={"rate_iops": 5})
    before, memory, waiting = children_cpu_s(), [], []
    with lab.playing(quiet=True) as playbook:
        while playbook.poll() is None:
            memory.append(processes.memory_mb(playbook.pid))
            journals = [path.read_text() for path in lab.home.glob("work/runs/*/*/*/journal.jsonl")]
            if sum(text.count('"kind":"step"') == 1 for text in journals) == hosts:
                waiting.append((time.monotonic(), processes.ansible_cpu_s(playbook.pid), processes.cpu_s(playbook.pid)))
            time.sleep(3)
    assert playbook.returncode == 0, playbook.stdout
    waiting = [sample for sample in waiting if sample[0] >= waiting[-1][0] - WAIT_S]
    assert len(waiting) > 1, "the first host ended before the last had started; raise PHASE_S"
    seconds, own, with_hosts = (last - first for first, last in zip(waiting[0], waiting[-1], strict=True))
    polling_pct = 100 * (with_hosts - own) / seconds / hosts
    complete = sum(test["status"] == "ok" for test in read_manifest(lab.run)["tests"])
    return Review((children_cpu_s() - before) / hosts, max(memory), own / seconds, polling_pct, complete)


def measure(home, repeats):
    many, few = alternately(repeats, lambda: review(home, 100), lambda: review(home, 10))
    cpu, cpu_of_few = ([one.cpu_s for one in reviews] for reviews in (many, few))
    holds = ratio(cpu, cpu_of_few) <= 1.2 and all(one.complete == 100 for one in many)
    yield Figure("CPU per host and test, 100 hosts", "s", cpu, "10 hosts", cpu_of_few, "1.2 times; all complete", holds)
    memory = [one.peak_mb for one in many]
    yield Figure("Controller's memory, 100 hosts", "MB", memory, target="4 GB", holds=max(memory) < 4000)
    cores = [one.waiting_cores for one in many]
    yield Figure("Controller's CPU while 100 hosts run", "cores", cores, target="0.5", holds=max(cores) < 0.5)
    yield Figure("A host's CPU for answering it", "% of a core", [one.polling_pct for one in many])
