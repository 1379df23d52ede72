"""Stand-ins for Windows' tools, a driver's installer and a maker's tool. They run under Wine, and speak German."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

MACHINE = Path(r"C:\rig\machine.json")
STORE = Path(r"C:\windows\inf")
IN_BOX = ["stornvme", "10.0.20348.1"]


def note(*words):
    with open(r"C:\rig\calls.jsonl", "a") as stream:
        print(json.dumps(words), file=stream)


def bind(machine, driver):
    """With `driver_status`, the driver waits for a reboot or fits no device."""
    for disk in [] if machine.get("driver_status") else machine["disks"]:
        disk["driver"] = driver
    return machine.get("driver_status", 0)


def powercfg(machine, *words):
    match words:
        case ["/getactivescheme"]:
            sys.stdout.buffer.write(f"GUID des Energieschemas: {machine['plan']}  (Höchstleistung)\r\n".encode("cp850"))
        case ["/setactive", plan] if plan != machine.get("lacks_plan"):
            note("powercfg", plan)
            machine["plan"] = plan
        case _:
            print("Ungueltige Parameter")
            return 1
    return 0


def pnputil(machine, *words):
    """An INF here is the service's name and its version."""
    note("pnputil", *(Path(word).name if word.endswith(".inf") else word for word in words))
    match words:
        case ["/add-driver", inf, "/install"]:
            (STORE / "oem7.inf").write_text(Path(inf).read_text())
            return bind(machine, Path(inf).read_text().split())
        case ["/delete-driver", name, "/uninstall", "/force"]:
            (STORE / name).unlink()
            return bind(machine, IN_BOX)
    return 87


def msiexec(machine, *words):
    """Wine's own cannot unpack. A package here is a zip file, or like an INF."""
    match words:
        case ["/a", package, "/qn", target] if target.startswith("TARGETDIR="):
            shutil.unpack_archive(package, target.partition("=")[2], "zip")
            return 0
        case ["/i" | "/x" as action, package, "/qn", "/norestart", *properties]:
            note("msiexec", action, *properties)
            return bind(machine, Path(package).read_text().split() if action == "/i" else IN_BOX)
    return 1639


def setup(machine, *words):
    note("setup", *words)
    return bind(machine, IN_BOX if "/remove" in words else ["makernvme", "3.0"])


def cardtool(machine, *words):
    disks = {str(disk["Number"] + 40): disk for disk in machine["disks"]}
    match words:
        case ["list"]:
            for card, disk in disks.items():
                print(f"Karte {card}: PhysicalDrive{disk['Number']}")
            return 0
        case ["erase", card]:
            size = 0
        case ["size", card, size]:
            disks[card]["Size"] = int(size)
        case _:
            return 2
    note("cardtool", *words)
    while Path(r"C:\rig\pause").exists():
        time.sleep(0.1)
    with open(rf"C:\rig\disks\{disks[card]['Number']}.img", "r+b") as stream:
        os.ftruncate(stream.fileno(), int(size))
        os.ftruncate(stream.fileno(), disks[card]["Size"])
    return 0


def wmi(_):
    """Serves one Win32_Process.Create."""
    request, draft = Path(r"C:\rig\wmi.request"), Path(r"C:\rig\wmi.pid")
    while not request.exists():
        time.sleep(0.05)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    line = request.read_text(encoding="utf-8")
    request.unlink()
    note("wmi", line)
    draft.write_text(str(subprocess.Popen(line, creationflags=subprocess.CREATE_NO_WINDOW, **streams).pid))
    draft.replace(r"C:\rig\wmi.reply")
    return 0


if __name__ == "__main__":
    before = MACHINE.read_text()
    state = json.loads(before)
    status = globals()[Path(sys.argv[1]).stem.lower().rpartition("-")[2]](state, *sys.argv[2:])
    if json.dumps(state) != before:
        MACHINE.write_text(json.dumps(state))
    sys.exit(status)
