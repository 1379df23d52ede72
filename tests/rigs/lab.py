"""The Molecule scenario's lab: `python -m rigs.lab up|down FOLDER`."""

import json
import shutil
import sys
from pathlib import Path

from rigs import influxdb, loop, sshd, stop

SIZE = 64 * 2**20
OLD_DATA = b"old data"


def up(folder):
    """State is saved after each step, so that `down` can undo a start that failed half way."""
    folder.mkdir()
    state = {"loops": {}, "servers": {}}

    def save(kind, name, value):
        state[kind][name] = value
        (folder / "state.json").write_text(json.dumps(state))

    for name in ("given", "bystander"):
        save("loops", name, loop.attach(folder / f"{name}.img", SIZE))
        Path(state["loops"][name]).write_bytes(OLD_DATA * (SIZE // len(OLD_DATA)))
    pid, connection = sshd.start(folder / "sshd")
    save("servers", "sshd", pid)
    pid, database = influxdb.start(folder / "influxdb")
    save("servers", "influxdb", pid)
    device = {"name": "loop", "path": state["loops"]["given"], "destroy_data": True, "raw_capacity": "80MiB"}
    variables = {
        **connection,
        "ansible_python_interpreter": sys.executable,
        "lab_devices": [device],
        "lab_influxdb": database,
        "lab_work_dir": str(folder / "work"),
        "lab_results_dir": str(folder / "results"),
    }
    (folder / "variables.json").write_text(json.dumps(variables))


def down(folder):
    if (folder / "state.json").exists():
        state = json.loads((folder / "state.json").read_text())
        for name, pid in state["servers"].items():
            stop(pid, folder / name)
        for name, path in state["loops"].items():
            loop.detach(path, folder / f"{name}.img")
    if folder.exists():
        shutil.rmtree(folder)


if __name__ == "__main__":
    {"up": up, "down": down}[sys.argv[1]](Path(sys.argv[2]))
