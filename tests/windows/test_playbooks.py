"""Playbooks on the Wine host, through Ansible's own way to Windows."""

import functools
import hashlib
import http.server
import json
import shutil
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from rigs.windows import BALANCED, BUILT
from rigs.windows.listing import OLD_DATA
from support import MIB, REPO, brief, chart_sources, read_manifest, read_table
from support.modules import given
from support.playbooks import molecule
from support.windows import HOME

pytestmark = pytest.mark.long

TOOLS = r"C:\Program Files\ssdlab\tools"


@contextmanager
def serving(folder):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def shape(value):
    return {key: shape(item) for key, item in value.items()} if isinstance(value, dict) else None


def test_one_review_of_linux_and_a_bare_windows_gives_one_report(lab, wine):
    shutil.rmtree(wine.path(TOOLS), ignore_errors=True)
    wine.path(HOME).mkdir(exist_ok=True)
    scratch = {"name": "scratch", "file": rf"{HOME}\für alle.img", "size": "32MiB"}
    lab.campaign(brief(threads=[1, 2], queue_depths=[1, 4], step="1s"))
    with serving(wine.fio.parent) as url:
        download = {"url": f"{url}/fio.msi", "checksum": hashlib.sha256(wine.fio.read_bytes()).hexdigest()}
        own = {"lab_devices": [scratch], "lab_work_dir": rf"{HOME}\work", "lab_windows_fio": download}
        lab.hosts["win"] = {**wine.variables(), **own}
        played = lab.play()
    assert played.returncode == 0, played.stdout
    assert "win: install python and fio" in played.stdout

    manifest = read_manifest(lab.run)
    assert [(test["host"], test["status"]) for test in manifest["tests"]] == [("rig", "ok"), ("win", "ok")]
    assert shape(manifest["tests"][0]) == shape(manifest["tests"][1])
    assert manifest["hosts"]["rig"]["platform"].keys() == manifest["hosts"]["win"]["platform"].keys()
    assert manifest["hosts"]["win"]["fio"]["path"].startswith(TOOLS)
    linux, windows = (read_table(lab.run, "points", os=system) for system in ("linux", "windows"))
    assert len(linux) == 6
    for ours, theirs in zip(linux, windows, strict=True):
        labels = ("device", "format", "workload", "phase", "step", "threads", "queue_depth", "block_size", "status")
        assert [ours[key] for key in labels] == [theirs[key] for key in labels]
        assert {key for key in ours if bool(ours[key]) != bool(theirs[key])} <= {"notes", "cautions", "host_cpu_pct"}
        assert float(theirs["iops"]) > 0

    assert all(0 < float(row["host_memory_pct"]) < 100 for row in read_table(lab.run, "telemetry"))
    assert read_table(lab.run, "telemetry", os="windows")[-1]["host_cpu_pct"]
    charts = chart_sources(lab.run)
    assert charts
    for chart in charts:
        assert "scratch (Linux), stock" in chart
        assert "scratch (Windows), stock" in chart
    assert not list(wine.path(rf"{HOME}\work\runs").iterdir())


def test_a_plan_installs_nothing_and_a_download_with_another_checksum_is_not_used(lab, wine):
    lab.campaign(brief())
    with serving(wine.python.parent) as url:
        python = {"url": f"{url}/python.zip", "checksum": "0" * 64}
        scratch = {"name": "scratch", "file": r"C:\scratch.img", "size": "32MiB"}
        lab.hosts = {"win": {**wine.variables(), "lab_devices": [scratch], "lab_windows_python": python}}
        planned = lab.play("playbooks/plan.yml")
        assert "for ssdlab yet; the review installs what is missing" in " ".join(planned.stdout.split())
        played = lab.play()
    assert played.returncode == 2
    assert f"has the checksum sha256:{hashlib.sha256(wine.python.read_bytes()).hexdigest()}" in " ".join(
        played.stdout.split()
    )
    assert not wine.path(rf"{TOOLS}\python-{'0' * 12}").exists()


def test_the_driver_role_brings_an_entrys_package_and_leaves_its_linux_side_alone(lab, wine):
    for python in wine.path(TOOLS).glob("python-*"):
        shutil.rmtree(python)
    wine.add_disk("LABEL1")
    (lab.home / "maker.msi").write_text("makernvme 3.0")
    section = {"service": "makernvme", "version": "3.0", "source": {"file": "maker.msi"}}
    drive = given("drive", serial="LABEL1", driver={"module": "maker", "windows": section})
    lab.hosts = {"win": {**wine.variables(), "lab_devices": [drive]}}
    played = lab.play_own(roles=["ssd.lab.driver"])
    assert played.returncode == 0, played.stdout
    assert wine.calls() == [["msiexec", "/i"]]


def test_the_molecule_scenario_reviews_a_drive_that_was_prepared_under_linux(lab, wine, loop_device, tmp_path):
    """The loop device's file is the Windows host's disk."""
    lab.variables["lab_campaign"] = str(REPO / "tests/campaigns/windows.yml")
    lab.hosts = {
        "rig": lab.local_host(loop_device),
        "win": {**wine.variables(), "lab_devices": [given("drive", serial="LABEL1")]},
    }
    prepared = lab.play("playbooks/prepare.yml")
    assert "rig: loop is ready to move: erased by discard, 53.69 MB by restricted range" in prepared.stdout, (
        prepared.stdout
    )

    image = Path(f"/sys/block/{Path(loop_device['path']).name}/loop/backing_file").read_text().strip()
    disk = wine.add_disk("LABEL1", image=image, identify={"sanicap": 0, "fna": 0})
    bystander = wine.add_disk("OTHER")
    host = {**lab.hosts["win"], "lab_windows_fio": str(BUILT / "fio-for-disks.exe")}
    (tmp_path / "windows.yml").write_text(json.dumps({"all": {"hosts": {"win": host}}}))
    printed = molecule("windows", tmp_path / "molecule", SSDLAB_INVENTORY=str(tmp_path / "windows.yml"))
    assert "by discard (done on rig, for the first test)" in printed

    (run,) = tmp_path.glob("molecule/results/*")
    (test,) = read_manifest(run)["tests"]
    assert (test["erase"]["method"], test["erase"]["done_on"], test["erase"]["purge"]) == ("discard", "rig", False)
    assert (test["layout"]["mechanism"], test["conditions"]["cpu_governor"]) == ("restricted range", "High performance")
    assert "discard, on rig" in (run / "report.html").read_text()
    assert "filename=\\\\.\\PhysicalDrive1\n" in next(run.glob("raw/win/*/*.fio")).read_text()
    assert [call[0] for call in wine.calls()] == ["powercfg", "powercfg"]
    assert {(row["temperature_c"], row["wear_pct"]) for row in read_table(run, "telemetry")} == {("41", "3")}
    assert wine.machine["plan"] == BALANCED
    data, end = disk.read_bytes(), test["layout"]["capacity"]
    assert data[:end].count(0) < end * 0.9
    beyond = {data[start : start + 13] for start in range(end, 64 * MIB, 4096)}
    assert beyond == {bytes(13), b"ssdlab marker"}
    assert not bystander.read_bytes().replace(OLD_DATA, b"")
