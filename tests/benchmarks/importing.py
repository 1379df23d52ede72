"""`ssdlab import` of a folder with many outputs, each of another load."""

import json

from benchmarks import Figure, alternately, fresh, processes, ratio
from support import REPO
from support.playbooks import TOOLS


def outputs(folder, count):
    """Each ten files are a sweep of depths, at a rate limit that makes them a test of their own."""
    output = json.loads((REPO / "tests/cases/default-bs.json").read_text())
    for number in range(count):
        output["timestamp_ms"] += 2000
        output["timestamp"] += 2
        output["jobs"][0]["job options"].update(iodepth=str(1 + number % 10), rate_iops=str(200 + number // 10))
        (folder / f"{number}.json").write_text(json.dumps(output))
    return folder


def measure(home, repeats):
    def seconds(folder):
        return processes.cost_of([TOOLS / "ssdlab", "import", folder, "--results-dir", fresh(home)]).seconds

    many, few = (outputs(fresh(home), count) for count in (10_000, 1000))
    values, baseline = alternately(repeats, lambda: seconds(many), lambda: seconds(few))
    holds = ratio(values, baseline) <= 12
    yield Figure("Importing 10,000 outputs", "s", values, "1,000", baseline, "12 times", holds)
