"""A job file within the limit of its size takes little memory and time, whatever its shape."""

import json
import resource
import subprocess
import sys

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils.validation import limits
from support import REPO

# It prints the outcome, the seconds that reading took, and the MiB by which the process grew.
READER = """
import sys, time
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.fio.sections import Surroundings
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.loading import load
def peak():
    return int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]) / 1024
began, before = time.process_time(), peak()
try:
    print(len(load(sys.argv[1]).read_job_files(["w"], Surroundings())["w"].stages), "steps")
except LabError as error:
    print(error)
print(time.process_time() - began, peak() - before)
"""
TOO_LARGE = "more than the limit of 1,048,576 characters"
GLOBALS = "[global]\n" + "".join(f"o{number}\n" for number in range(2000))
SHAPES = {
    "globals times sections": (GLOBALS + "[a]\n" * 50_000, TOO_LARGE),
    "a long global value": ("[global]\nstonewall\nbssplit=" + "4k/0:" * 30_000 + "4k\n" + "[a]\n" * 4000, TOO_LARGE),
    "stonewalls": ("[global]\nstonewall\n" + "[a]\n" * 60_000, "more than the limit of 5,000 jobs"),
    "a variable on one line": ("[a]\ndescription=x\nbs=" + "${LONG}" * 30_000, TOO_LARGE),
    "a variable in each job": ("[global]\nstonewall\nfilename=${LONG}\n" + "[a]\n" * 4000, TOO_LARGE),
    "variables that never end": ("[a]\nbs=" + "${" * 120_000, "is not a whole number or a size"),
    "the most that is taken": (
        "[global]\nstonewall\n" + "rw=randread\nbs=4k\nsize=1m\nnice=1\nhipri\n" * 2000 + "[a]\n" * 5000,
        "5000 steps",
    ),
}


def confine():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@pytest.mark.parametrize(("text", "words"), SHAPES.values(), ids=SHAPES)
def test_a_job_file_is_read_or_refused_at_once(tmp_path, text, words):
    assert (tmp_path / "mine.fio").write_text(text) <= limits.YAML_BYTES
    workload = {"name": "w", "job_file": "mine.fio", "variables": {"LONG": "x" * 100_000}}
    (tmp_path / "campaign.yml").write_text(json.dumps({"workloads": workload, "tests": {"method": "matrix"}}))
    command = [sys.executable, "-c", READER, tmp_path / "campaign.yml"]
    done = subprocess.run(
        command, cwd=REPO / "collections", capture_output=True, text=True, preexec_fn=confine, check=False
    )
    assert done.returncode == 0, done.stderr
    outcome, costs = done.stdout.splitlines()
    seconds, mebibytes = map(float, costs.split())
    assert words in outcome
    assert len(outcome) < 1000
    assert seconds < 4
    assert mebibytes < 50
