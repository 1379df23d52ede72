"""Running ansible-playbook as a user does."""

import glob
import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from rigs import wait_for
from support import REPO, read_manifest

TOOLS = Path(sys.executable).parent


def environment():
    return {
        **os.environ,
        "ANSIBLE_CONFIG": str(REPO / "ansible.cfg"),
        "ANSIBLE_CONNECTION_PLUGINS": str(REPO / "tests/rigs/windows/connection"),
        "ANSIBLE_NOCOLOR": "1",
        "LC_ALL": "C.UTF-8",
        "PATH": f"{TOOLS}{os.pathsep}{os.environ['PATH']}",
    }


def finish(command, **options):
    """Run a command to its end, with all that it prints in `stdout`."""
    options = {"env": environment(), **options}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, text=True, check=False, timeout=1800, **streams, **options)


def said(played):
    """What it printed, however Ansible folded the lines."""
    return " ".join(played.stdout.split())


def molecule(scenario, folder, **variables):
    """Run a scenario, which must pass, and return what it printed."""
    options = {
        "cwd": REPO / "tests",
        "env": {**environment(), **variables, "MOLECULE_EPHEMERAL_DIRECTORY": str(folder)},
    }
    tested = finish([TOOLS / "molecule", "test", "--scenario-name", scenario], **options)
    if tested.returncode:
        finish([TOOLS / "molecule", "destroy", "--scenario-name", scenario], **options)
    # A log of CI keeps only the beginning and the end of a long failure.
    causes = re.findall(r"(?:\[ERROR\]|fatal:|failed:)(?:.*\n){1,8}", re.sub(r"\x1b\[[\d;]*m", "", tested.stdout))
    assert tested.returncode == 0, "\n".join([*causes[:3], tested.stdout])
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

    @contextmanager
    def playing(self, quiet=False):
        """A review in the background. When the block is over it has ended, and `stdout` is what it printed."""
        with tempfile.TemporaryFile("w+") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            playbook = subprocess.Popen(self.command("review.yml"), cwd=self.home, env=environment(), **streams)
            try:
                yield playbook
                playbook.wait(1800)
            finally:
                playbook.kill()
                playbook.wait()
                log.seek(0)
                playbook.stdout = log.read()
                if not quiet:
                    print(playbook.stdout)

    def wait_for(self, condition):
        """Of the manifest's tests."""
        manifest = self.run / "manifest.json"
        wait_for(lambda: manifest.exists() and condition(read_manifest(self.run)["tests"]), "the run", 180)

    def wait_for_io(self, number):
        """Return the process id of that test's runner, once it has two intervals."""

        def journals():
            # The folders of an earlier test are removed meanwhile, which Path.glob does not bear.
            found = glob.glob(f"work/runs/*/*/{number}-*/journal.jsonl", root_dir=self.home)
            return [text for path in found if (text := (self.home / path).read_text()).count('"interval"') >= 2]

        (journal,) = wait_for(journals, "I/O", 180)
        return json.loads(journal.partition("\n")[0])["pid"]

    def script(self, name, body):
        (self.home / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.home / name).chmod(0o755)
        return str(self.home / name)

    def own_playbook(self, **play):
        """Write a playbook of the user's own, with one play."""
        (self.home / "own.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, **play}]))
        return self.home / "own.yml"

    def play_own(self, *arguments, **play):
        return self.play(self.own_playbook(**play), *arguments)
