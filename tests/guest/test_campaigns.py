"""Whole playbooks on the guest's drives."""

import json

import pytest
from ruamel.yaml import YAML

from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import inventory
from rigs.guest import MIB
from support import brief, read_manifest, read_table
from support.drives import PATHS, SOLO, TWIN1

pytestmark = pytest.mark.long

# Emulation is slow, so these are longer than elsewhere.
TEST = brief(
    precondition={"duration": "1s", "max_duration": "1s", "interval": "500ms", "threads": 1}, threads=[1], step="1s"
)

SWAP_NAMES = """\
controller=/dev/$(grep -l TWIN0001 /sys/class/nvme/*/serial | cut -d/ -f5)
change() { nvme "$1" $controller -n "$2" -c 0 >/dev/null; nvme ns-rescan $controller; udevadm settle; }
first=$(lsblk -dn -o NAME,WWN | grep 5457494e | sort | sed -n '1s/.*\\(.\\)$/\\1/p')
change detach-ns 1; change detach-ns 2; change attach-ns $((3 - first)); change attach-ns $first
"""


def test_after_namespaces_change_names_the_right_one_is_erased_and_its_sibling_is_intact(drives, lab):
    """The swap comes with the first module after the first test's fio."""
    drives.fill("twin1", "twin2")
    scripts = {
        "swap": SWAP_NAMES,
        "fio": 'case "$*" in *json+*) touch /run/measured ;; esac\nexec /usr/bin/fio "$@"',
        "python": "if [ -e /run/measured ] && mkdir /run/swapped 2>/dev/null; then sh /opt/swap </dev/null; fi\n"
        'exec /usr/bin/python3 "$@"',
    }
    for name, text in scripts.items():
        drives.guest.sh(f"cat >/opt/{name}; chmod +x /opt/{name}", f"#!/bin/sh\n{text}\n".encode())
    names = [drives.guest.sh(f"readlink -f {PATHS[name]}") for name in ("twin1", "twin2")]
    sibling = drives.guest.checksum("twin2")
    lab.hosts["guest"].update(lab_devices=[TWIN1], lab_fio="/opt/fio", ansible_python_interpreter="/opt/python")
    lab.campaign(TEST, formats=["stock", {"name": "half", "capacity": "50%"}])
    played = lab.play()
    assert played.returncode == 0, played.stdout
    assert [drives.guest.sh(f"readlink -f {PATHS[name]}") for name in ("twin2", "twin1")] == names
    tests = read_manifest(lab.run)["tests"]
    assert [test["erase"]["path"] for test in tests] == names
    for test, name in zip(tests, names, strict=True):
        jobs = [job.read_text() for job in (lab.run / "raw" / test["id"]).glob("*.fio")]
        assert [f"\nfilename={name}\n" in job for job in jobs] == [True] * 3
        assert any(warning.startswith("Shared drive") for warning in test["warnings"])
    assert drives.guest.checksum("twin2") == sibling
    tested = drives.guest.disk("twin1").read_bytes()
    assert any(tested[: 8 * MIB])
    assert not any(tested[8 * MIB :])


def test_drivers_are_compared_on_a_smaller_format_and_all_is_put_back(drives, lab):
    lab.hosts["guest"]["lab_devices"] = [SOLO]
    drivers = [
        {"name": "in-box", "module": "nvme"},
        {"name": "short", "module": "nvme", "parameters": {"io_queue_depth": 64}},
    ]
    script = 'cat /sys/module/nvme/parameters/io_queue_depth >>/run/depths\nexec /usr/bin/fio "$@"'
    drives.guest.sh("cat >/usr/local/sbin/fio; chmod +x /usr/local/sbin/fio", f"#!/bin/sh\n{script}\n".encode())
    lab.campaign(TEST, drivers=drivers, formats=[{"name": "hp", "capacity": "80%"}])
    played = lab.play()
    assert played.returncode == 0, played.stdout
    assert drives.guest.sh("uniq /run/depths; cat /sys/module/nvme/parameters/io_queue_depth").split() == [
        "1024",
        "64",
        "1024",
    ]
    points = read_table(lab.run, "points", phase="measure", status="ok", capacity_bytes=32 * MIB)
    assert [point["driver"] for point in points] == ["in-box", "short"]
    for test in read_manifest(lab.run)["tests"]:
        assert (test["erase"]["capacity"], test["layout"]["mechanism"]) == (40 * MIB, "restricted range")
    assert all(f"solo, hp, {name}" in (lab.run / "report.html").read_text() for name in ("in-box", "short"))
    assert drives.guest.sh("find /var/lib/ssdlab /etc/modprobe.d -name '*.json' -o -name '*ssdlab*.conf'") == ""


def test_discovery_prints_entries_that_work_as_they_are(drives, lab):
    disks = ("solo", "twin1", "twin2", "pool1", "sata", "sas", "clone1", "clone2")
    before = list(map(drives.guest.checksum, disks))
    played = lab.play("playbooks/discover.yml")
    assert played.returncode == 0, played.stdout
    for line in (
        "guest: 10 drives, 8 free to test",
        "is a zoned drive (host-managed)",
        "Off limits /dev/vda is a system disk: it holds /",
        "Attached   driver nvme 1.0, PCIe 2.5 GT/s x1, NUMA node 1",
        "Erase      nvme-format-user, discard",
    ):
        assert line in played.stdout
    pasted = YAML(typ="safe").load(played.stdout[played.stdout.index("lab_devices:") :].partition("\n\n")[0])[
        "lab_devices"
    ]
    assert [entry.destroy_data for entry in inventory.entries(pasted, "guest")] == [False] * 8
    allowed = json.loads(json.dumps(pasted).replace("false", "true"))
    assert len({device["path"] for device in drives.call("erase", allowed, check=True, settings={})["devices"]}) == 8
    assert list(map(drives.guest.checksum, disks)) == before
