"""The product as a newcomer gets it."""

import json
import subprocess
import sys
import sysconfig

import rigs
from support import REPO, brief, read_manifest, read_table
from support.playbooks import TOOLS, environment, finish


def test_a_review_after_pip_install_from_another_folder(tmp_path):
    """With no ansible.cfg and no inventory. The dependencies are borrowed, to spare their download."""
    venv, folder = tmp_path / "venv", tmp_path / "elsewhere"
    folder.mkdir()
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    python = venv / "bin/python"
    subprocess.run([python, "-m", "pip", "install", "-q", "--no-deps", REPO], check=True)
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    installed = {path for path in packages.rglob("*") if "__pycache__" not in path.parts}
    plain = {name: value for name, value in environment().items() if not name.startswith("ANSIBLE_")}
    options = {"cwd": folder, "env": {**plain, "HOME": str(tmp_path)}}

    planned = finish([python, TOOLS / "ansible-playbook", "ssd.lab.plan"], **options)
    assert "Campaign quick (shortened): 8 tests" in planned.stdout
    (folder / "own.yml").write_text(json.dumps({"tests": [brief(), {"method": "replay"}]}))
    played = finish([python, TOOLS / "ansible-playbook", "ssd.lab.review", "-e", "lab_campaign=own.yml"], **options)
    assert played.returncode == 0, played.stdout[-3000:]
    assert str(REPO) not in played.stdout
    (run,) = (folder / "results").iterdir()
    assert f"Report: {run}/report.html" in played.stdout
    assert "Synthetic trace" in played.stdout
    assert [test["status"] for test in read_manifest(run)["tests"]] == ["ok"] * 2
    assert len(read_table(run, "points", phase="measure", status="ok")) == 3

    (run / "report.html").unlink()
    assert finish([venv / "bin/ssdlab", "report", run.name], **options).returncode == 0
    assert (run / "report.html").read_bytes().count(b"<figure ") >= 8 + 4
    assert {path for path in packages.rglob("*") if "__pycache__" not in path.parts} == installed


def test_a_host_with_only_python_3_9(lab):
    oldest = rigs.CACHE / "python-oldest/bin/python"
    if not oldest.exists():
        raise rigs.UnavailableError("Python 3.9 is not installed; `make test` does that with micromamba")
    lab.hosts["rig"]["ansible_python_interpreter"] = str(oldest)
    lab.campaign({"method": "snia-throughput", "block_sizes": "128k", "step": "200ms", "max_rounds": 5})
    played = lab.play()
    assert played.returncode == 0, played.stdout
    assert read_manifest(lab.run)["hosts"]["rig"]["platform"]["python"].startswith("3.9.")
