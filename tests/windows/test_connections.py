"""Ansible's real WinRM and PSRP plugins, against a stand-in for the host's service."""

import time
from contextlib import closing

import pytest

from rigs import wait_for
from rigs.windows.wsman import Service
from support import brief, read_manifest, read_table
from support.windows import HOME


@pytest.mark.long
@pytest.mark.parametrize("plugin", ["winrm", "psrp"])
def test_a_test_goes_on_through_a_dropped_connection(lab, wine, plugin):
    wine.path(HOME).mkdir(exist_ok=True)
    scratch = {"name": "scratch", "file": rf"{HOME}\{plugin}.img", "size": "32MiB"}
    lab.campaign(brief(step="30s", interval="1s", fio_options={"rate_iops": 100}))

    def has_intervals():
        return any('"interval"' in path.read_text() for path in wine.path(HOME).glob("work/runs/*/*/*/journal.jsonl"))

    with closing(Service(wine)) as service:
        lab.hosts = {"win": {**service.variables(plugin), "lab_devices": [scratch], "lab_work_dir": rf"{HOME}\work"}}
        with lab.playing() as playbook:
            wait_for(lambda: has_intervals() or playbook.poll() is not None, "the test's I/O", 600)
            time.sleep(5)
            with service.dropped():
                time.sleep(8)
                assert playbook.poll() is None
    assert playbook.returncode == 0
    manifest = read_manifest(lab.run)
    assert ([test["status"] for test in manifest["tests"]], manifest["earlier_attempts"]) == (["ok"], [])
    assert len(read_table(lab.run, "intervals", phase="measure")) in (29, 30)
