"""Running ansible-playbook as a user does."""

import json
import os
import subprocess
import sys
from pathlib import Path

from support import REPO

TOOLS = Path(sys.executable).parent


def environment():
    return {
        **os.environ,
        "ANSIBLE_CONFIG": str(REPO / "ansible.cfg"),
        "ANSIBLE_CONNECTION_PLUGINS": str(REPO / "tests/rigs/windows/connection"),
        "ANSIBLE_NOCOLOR": "1",
        "LC_ALL": "C.UTF-8",
        "PYTHONWARNINGS": "ignore:DSA is deprecated",
        "PATH": f"{TOOLS}{os.pathsep}{os.environ['PATH']}",
    }


def finish(command, **options):
    """Run a command to its end, with all that it prints in `stdout`."""
    options = {"env": environment(), **options}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, text=True, check=False, timeout=900, **streams, **options)


def molecule(scenario, folder, **variables):
    """Run a scenario, which must pass, and return what it printed."""
    options = {
        "cwd": REPO / "tests",
        "env": {**environment(), **variables, "MOLECULE_EPHEMERAL_DIRECTORY": str(folder)},
    }
    tested = finish([TOOLS / "molecule", "test", "--scenario-name", scenario], **options)
    if tested.returncode:
        finish([TOOLS / "molecule", "destroy", "--scenario-name", scenario], **options)
    assert tested.returncode == 0, tested.stdout[-6000:]
    return tested.stdout


class Lab:
    """A user's folder, with an inventory of one local host and a campaign."""

    def __init__(self, home):
        self.home = home
        self.scratch = home / "scratch.img"
        self.run = home / "results/run"
        self.hosts = {"rig": self.local_host({"name": "scratch", "file": str(self.scratch), "size": "32MiB"})}
        self.variables = {"lab_work_dir": str(home / "work"), "lab_run_id": "run", "lab_campaign": "campaign.yml"}

    @staticmethod
    def local_host(*devices):
        return {"ansible_connection": "local", "ansible_python_interpreter": sys.executable, "lab_devices": devices}

    def campaign(self, *tests, **rest):
        (self.home / "campaign.yml").write_text(json.dumps({"tests": tests, **rest}))

    def command(self, playbook, *arguments):
        (self.home / "hosts.yml").write_text(json.dumps({"all": {"vars": self.variables, "hosts": self.hosts}}))
        return [TOOLS / "ansible-playbook", "-i", "hosts.yml", REPO / playbook, *arguments]

    def play(self, playbook="review.yml", *arguments):
        return finish(self.command(playbook, *arguments), cwd=self.home)

    def own_playbook(self, **play):
        """Write a playbook of the user's own, with one play."""
        (self.home / "own.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, **play}]))
        return self.home / "own.yml"

    def play_own(self, *arguments, **play):
        return self.play(self.own_playbook(**play), *arguments)
