"""The product as a newcomer gets it."""

import json
import subprocess
import sys
import tarfile

import pytest

import rigs
from support import REPO, brief, read_manifest, read_table
from support.playbooks import environment, finish


@pytest.mark.long
@pytest.mark.parametrize("way", ["wheel with the oldest Ansible", "repository with the newest"])
def test_a_review_after_pip_install_in_an_empty_folder(tmp_path, way):
    venv, folder = tmp_path / "venv", tmp_path / "elsewhere"
    folder.mkdir()
    python, wanted = rigs.CACHE / "newest/bin/python", [f"git+{REPO.as_uri()}"]
    if way.startswith("wheel"):
        built = finish(["sh", "scripts/dist.sh", tmp_path / "dist"], cwd=REPO)
        assert built.returncode == 0, built.stdout
        with tarfile.open(*tmp_path.glob("dist/ssd-lab-*.tar.gz")) as archive:
            assert {"playbooks/review.yml", "plugins/action/workload.py", "requirements.txt"} <= set(archive.getnames())
            assert not [member for member in archive if member.issym()]
        python, wanted = sys.executable, [*tmp_path.glob("dist/*.whl"), "ansible-core==2.19.4"]
    elif not python.exists():
        raise rigs.UnavailableError("Python 3.13 is not installed; `make test` does that with micromamba")
    subprocess.run([python, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", "-q", "--no-compile", *wanted], check=True)
    (packages,) = {path.resolve() for path in venv.glob("lib/*/site-packages")}
    installed = {
        path: path.stat().st_mtime_ns for path in packages.rglob("*") if path.is_file() and path.suffix != ".pyc"
    }
    plain = {name: value for name, value in environment().items() if not name.startswith("ANSIBLE_")}

    def run(program, *words):
        done = finish([venv / "bin" / program, *words], cwd=folder, env={**plain, "HOME": str(tmp_path)})
        assert done.returncode == 0, done.stdout[-3000:]
        return done.stdout

    print(run("ansible", "--version").splitlines()[0])
    assert "Campaign quick (shortened): 4 tests" in run("ansible-playbook", "ssd.lab.plan")
    run("ssdlab", "init")
    assert "is valid" in run("ssdlab", "validate", "campaign.yml", "-i", "inventory.yml")
    with (folder / "campaign.yml").open("a") as campaign:
        campaign.write("  - method: replay\n")
    printed = run("ansible-playbook", "ssd.lab.review")
    (results,) = (folder / "results").iterdir()
    assert printed.startswith("Campaign first"), printed
    assert f"{results}/report.html" in printed
    assert (str(REPO) in printed, "WARNING" in printed, "Synthetic trace" in printed) == (False, False, True), printed
    assert len(read_table(results, "points", phase="measure", status="ok")) == 3 + 2
    assert "passed" in run("ssdlab", "check", results.name)

    for kind, place in (
        ("module", "library/*.py"),
        ("module", "library/*.ps1"),
        ("filter", "filter_plugins/*.py"),
        ("role", "roles/*"),
    ):
        names = {f"ssd.lab.{path.stem}" for path in REPO.glob(place)}
        # In 2.22, ansible-doc first warns of a collection of Ansible's own.
        _, brace, documented = run("ansible-doc", "--json", "-t", kind, *names).partition("{\n")
        assert set(json.loads(brace + documented)) == names
    assert {
        path: path.stat().st_mtime_ns for path in packages.rglob("*") if path.is_file() and path.suffix != ".pyc"
    } == installed


@pytest.mark.long
def test_an_ini_inventory(lab):
    lab.campaign(brief())
    device = f"{{name: scratch, file: {lab.scratch}, size: 32MiB, destroy_data: true}}"
    lines = ["[rigs]", f"rig ansible_connection=local ansible_python_interpreter={sys.executable}", "[rigs:vars]"]
    lines += [f"lab_devices={device}", *(f"{name}={value}" for name, value in lab.variables.items())]
    (lab.home / "hosts.ini").write_bytes("\r\n".join(lines).encode())
    playbook, _, _, review = lab.command("review.yml")
    played = finish([playbook, "-i", "hosts.ini", review], cwd=lab.home)
    assert played.returncode == 0, played.stdout
    assert read_manifest(lab.run)["status"] == "ok"


@pytest.mark.slow
def test_a_host_with_only_python_3_9(lab):
    oldest = rigs.CACHE / "python-oldest/bin/python"
    if not oldest.exists():
        raise rigs.UnavailableError("Python 3.9 is not installed; `make test` does that with micromamba")
    lab.hosts["rig"]["ansible_python_interpreter"] = str(oldest)
    lab.campaign({"method": "snia-throughput", "block_sizes": "128k", "step": "200ms", "max_rounds": 5})
    played = lab.play()
    assert played.returncode == 0, played.stdout
    assert read_manifest(lab.run)["hosts"]["rig"]["platform"]["python"].startswith("3.9.")
