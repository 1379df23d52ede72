"""Job slices through `ansible-runner transmit`, `worker` and `process`, as AWX runs them. AWX itself is not here."""

import json
import shutil
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from packaging.requirements import Requirement
from ruamel.yaml import YAML

import rigs
from ansible_collections.ssd.lab.plugins.plugin_utils import collection
from rigs import sshd
from support import OF_A_SHORT_RUN, REPO, read_manifest, read_table
from support.playbooks import TOOLS, finish

MATRIX = {
    "method": "matrix",
    "read_pcts": [100],
    "threads": [1],
    "queue_depths": [1],
    "step": "2s",
    "precondition": False,
}
GATES = [{"metric": "iops", "outlier": "20%", "accept": OF_A_SHORT_RUN}]
LABELS = ("test", "host", "device", "format", "workload", "phase", "step", "load", "status", "attempt", "seed")


def run_job(home, name, playbook, hosts, variables):
    """Return the job's exit status, its artifacts and its output. Only what the worker sends home outlasts it."""
    sent, received = home / name, home / f"{name}-received"
    for folder in ("project", "inventory", "env"):
        (sent / folder).mkdir(parents=True)
    shutil.copy(home / "campaign.yml", sent / "project")
    (sent / "project/site.yml").write_text(json.dumps([{"import_playbook": f"ssd.lab.{playbook}"}]))
    (sent / "inventory/hosts.json").write_text(json.dumps({"all": {"hosts": hosts}}))
    (sent / "env/extravars").write_text(json.dumps({"awx_job_id": 1, "lab_campaign": "campaign.yml", **variables}))
    received.mkdir()
    stages = (
        f"transmit {sent} -p site.yml",
        f"worker --private-data-dir {sent}-worker --delete",
        f"process {received}",
    )
    job = finish(["sh", "-c", " | ".join(f"{TOOLS}/ansible-runner {stage}" for stage in stages)], cwd=home)
    assert not list(home.glob(f"{name}-worker/*"))
    events = [json.loads(path.read_text()) for path in received.glob("artifacts/**/job_events/*.json")]
    stats = next((one["event_data"] for one in events if one["event"] == "playbook_on_stats"), None)
    assert stats, job.stdout
    output = " ".join(" ".join(one["stdout"] for one in sorted(events, key=lambda one: one["counter"])).split())
    return bool(stats["failures"] or stats["dark"]), stats["artifact_data"], output


@pytest.mark.slow
def test_three_slices_merge_to_the_tables_and_the_verdict_of_one_controller(lab, database, ssdlab, monkeypatch):
    rigs.need_root("sshd")
    monkeypatch.setenv("INFLUX_TOKEN", database["token"])
    lab.campaign(MATRIX, gates=GATES, seed=7)
    with ExitStack() as stack:
        hosts = {}
        for number, iops in enumerate((400, 400, 200), 1):
            server = sshd.Server(lab.home / f"sshd{number}")
            stack.callback(server.cut)
            # The limit stands below fio's job file, so that one drive is slower and ssdlab does not know why.
            slowly = f'case "$*" in *json+*) set -- --rate_iops={iops} "$@" ;; esac\nexec {rigs.program("fio")} "$@"'
            hosts[f"rig{number}"] = {
                **server.variables,
                "ansible_python_interpreter": sys.executable,
                "lab_work_dir": str(lab.home / f"work{number}"),
                "lab_fio": lab.script(f"fio{number}", slowly),
                "lab_devices": [{"name": "scratch", "file": str(lab.home / f"{number}.img"), "size": "16MiB"}],
            }
        shared = {"lab_run_id": "fleet", "lab_slices": 3, "lab_influxdb": database}
        with ThreadPoolExecutor() as controllers:
            jobs = controllers.map(lambda name: run_job(lab.home, name, "review", {name: hosts[name]}, shared), hosts)
            for has_failed, artifacts, output in jobs:
                assert not has_failed, output
                assert (artifacts["ssdlab_run_id"], artifacts["ssdlab_verdict"]) == ("fleet", "not judged")
                assert artifacts["ssdlab_report"].startswith("ssdlab report fleet-slice-rig")
        lab.hosts = hosts
        del lab.variables["lab_work_dir"]
        alone = lab.play()
    assert alone.returncode == 2, alone.stdout

    kept = {"ssdlab_run_id": "fleet", "lab_influxdb": database, "lab_results_dir": str(lab.home / "kept")}
    has_failed, artifacts, output = run_job(lab.home, "merge", "merge", hosts, kept)
    merged = lab.home / "kept/fleet"
    assert (has_failed, artifacts["ssdlab_verdict"]) == (True, "failed"), output
    assert artifacts["ssdlab_report"] == str(merged / "report.html")
    for table in ("points", "averages"):
        one, other = (sorted(read_table(run, table), key=lambda row: row["test"]) for run in (lab.run, merged))
        assert [[row.get(key) for key in LABELS] for row in one] == [[row.get(key) for key in LABELS] for row in other]
        assert {row["run"] for row in other} == {"fleet"}
    for run in (lab.run, merged):
        iops = {row["host"]: float(row["iops"]) for row in read_table(run, "averages")}
        assert iops == pytest.approx({"rig1": 400, "rig2": 400, "rig3": 200}, rel=0.1)
        verdicts = {one["host"]: one["status"] for one in read_manifest(run)["drive_verdicts"]}
        assert verdicts == {"rig1": "passed", "rig2": "passed", "rig3": "failed"}

    where = ("--url", database["url"], "--bucket", database["bucket"])
    assert "Run fleet: failed." in ssdlab("check", "fleet", *where)[1]
    status, said = ssdlab("merge", "fleet-slice-rig1", "fleet-slice-rig2", "--run-id", "two", *where)
    assert (status, "Missing: 1 of the 3 slices" in said) == (2, True)


@pytest.mark.slow
def test_a_job_is_refused_whose_results_would_be_thrown_away(lab):
    lab.campaign(MATRIX)
    has_failed, _, output = run_job(lab.home, "job", "review", lab.hosts, {})
    assert has_failed
    assert "is thrown away with this job" in output
    assert not lab.scratch.exists()


def test_the_execution_environment_pins_an_ansible_core_that_ssdlab_supports(tmp_path):
    definition = REPO / "examples/execution-environment.yml"
    (tmp_path / "dist").mkdir()
    (tmp_path / f"dist/ssd-lab-{collection.VERSION}.tar.gz").touch()
    (tmp_path / "examples").mkdir()
    shutil.copy(definition, tmp_path / "examples")
    made = finish(
        [
            TOOLS / "ansible-builder",
            "create",
            "--output-filename",
            "Containerfile",
            "-f",
            f"examples/{definition.name}",
        ],
        cwd=tmp_path,
    )
    assert made.returncode == 0, made.stdout
    (wanted, _) = YAML(typ="safe").load(tmp_path / "context/_build/requirements.yml")["collections"]
    assert (tmp_path / "context/_build" / wanted["name"]).exists()
    pin = YAML(typ="safe").load(definition)["dependencies"]["ansible_core"]["package_pip"]
    assert pin in (tmp_path / "context/Containerfile").read_text()
    supported = Requirement(tomllib.loads((REPO / "pyproject.toml").read_text())["project"]["dependencies"][0])
    assert pin.removeprefix("ansible-core==") in supported.specifier
