import subprocess

import pytest

from rigs.models import ModelHost
from support import REPO
from support.modules import ServedModules


class HostModules(ServedModules):
    def __init__(self, host):
        super().__init__()
        self._host = host

    def _start(self, **options):
        return subprocess.Popen(
            [self._host.python, REPO / "tests/rigs/module_server.py", REPO / "collections"], **options
        )


@pytest.fixture
def host(tmp_path):
    host = ModelHost(tmp_path / "host")
    yield host
    host.close()


@pytest.fixture
def drives(host):
    """ssdlab's modules on that host."""
    modules = HostModules(host)
    yield modules
    modules.close()


@pytest.fixture
def lab(lab, host):
    """A user's folder whose one host has the modelled drives."""
    lab.hosts["rig"].update(ansible_python_interpreter=str(host.python), lab_devices=[])
    return lab
