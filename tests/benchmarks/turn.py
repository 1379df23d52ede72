"""The wall time of a test outside its steps. Playbooks of two lengths are subtracted, to leave out their start."""

from benchmarks import Figure, alternately, fresh, processes
from support import brief, read_table
from support.playbooks import Lab

MORE_TESTS = 4
MORE_PINGS = 40


def played(lab, *arguments):
    def play():
        result = lab.play(*arguments)
        assert result.returncode == 0, result.stdout

    return processes.timed(play)


def outside_steps(home, tests):
    lab = Lab(fresh(home))
    lab.campaign(brief(fill=False, repeats=tests), fio_options={"rate_iops": 500})
    return played(lab) - sum(float(row["duration_s"]) for row in read_table(lab.run, "points"))


def pings(home, count):
    lab = Lab(fresh(home))
    return played(lab, lab.own_playbook(tasks=[{"ansible.builtin.ping": {}}] * count))


def measure(home, repeats):
    test, ping = alternately(
        repeats,
        lambda: (outside_steps(home, 2 + MORE_TESTS) - outside_steps(home, 2)) / MORE_TESTS,
        lambda: (pings(home, 1 + MORE_PINGS) - pings(home, 1)) / MORE_PINGS,
    )
    yield Figure("A test, outside its steps", "s", test, "A `ping`", ping)
