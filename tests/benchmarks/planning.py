"""The controller's CPU time before the first test begins, for campaigns of three sizes."""

import subprocess

from benchmarks import Figure, alternately, fresh, processes, ratio
from support.playbooks import Lab, environment

# Each format has four workloads of thirty steps, and each is repeated five times.
TESTS_OF_A_FORMAT = 20


def campaign(tests):
    if tests < TESTS_OF_A_FORMAT:
        return {"method": "enterprise", "workloads": ["8k-70-30"], "repeats": tests}, {}
    formats = [{"name": f"f{index}", "capacity": f"{100 - index / 2}%"} for index in range(tests // TESTS_OF_A_FORMAT)]
    return {"method": "enterprise", "repeats": 5}, {"formats": formats}


def before_the_first(home, tests):
    """The playbook is ended when it comes to its first erase."""
    lab = Lab(fresh(home))
    test, rest = campaign(tests)
    lab.campaign(test, **rest)
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    variables = {**environment(), "ANSIBLE_STDOUT_CALLBACK": "default", "ANSIBLE_DISPLAY_OK_HOSTS": "true"}
    with subprocess.Popen(lab.command("review.yml"), cwd=lab.home, env=variables, text=True, **streams) as playbook:
        try:
            assert any("Erase and format the devices" in line for line in playbook.stdout)
            return processes.cpu_s(playbook.pid)
        finally:
            playbook.kill()


def measure(home, repeats):
    few, *more = alternately(repeats, *(lambda tests=tests: before_the_first(home, tests) for tests in (3, 200, 2000)))
    for tests, most, seconds in zip((200, 2000), (3, 10), more, strict=True):
        name = f"CPU before the first of {tests:,} tests"
        yield Figure(name, "s", seconds, "Of 3 tests", few, f"{most} times", ratio(seconds, few) <= most)
