"""What the tests of generated jobs share."""

import pytest

import rigs
from rigs.models import debian_programs


def generate_seeds(metafunc, *, brief):
    """Run a test for each of the `--seeds`. Those from `brief` on are left to the long run."""
    seeds = range(*map(int, metafunc.config.getoption("--seeds").split(":")))
    metafunc.parametrize("seed", [pytest.param(one, marks=[pytest.mark.long] * (one >= brief)) for one in seeds])


def fio_for_seed(seed):
    """A third of the seeds each have the system's fio, the newest and the oldest."""
    if seed % 3 == 1:
        return rigs.newest_fio()
    return str(debian_programs("bullseye") / "fio") if seed % 3 == 2 else rigs.program("fio")
