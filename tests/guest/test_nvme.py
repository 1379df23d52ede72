"""NVMe drives: the real nvme-cli on QEMU's, and a stand-in for sanitize and namespace management."""

import threading

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.lab_error import LabError
from rigs.guest import MIB
from support.drives import PATHS, POOL, SOLO, STATE, TWIN1

CONTROLLER = "/dev/$(grep -l {} /sys/class/nvme/*/serial | cut -d/ -f5)"
OTHER_VERSIONS = {
    "1.12": "/opt/bullseye/lib/x86_64-linux-gnu/ld-2.31.so --library-path "
    "/opt/bullseye/lib/x86_64-linux-gnu:/opt/bullseye/usr/lib/x86_64-linux-gnu /opt/bullseye/usr/sbin/nvme",
    "2.13": "/opt/trixie/usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2 --library-path "
    "/opt/trixie/usr/lib/x86_64-linux-gnu /opt/trixie/usr/sbin/nvme",
}


def cache(drives):
    return drives.guest.sh(f"/usr/sbin/nvme get-feature {CONTROLLER.format('SOLO0001')} -f 6")[-1]


@pytest.mark.parametrize("version", ["1.12", "2.3", "2.13"])
def test_each_nvme_cli_erases_formats_and_restores(drives, version):
    if version in OTHER_VERSIONS:
        script = f'#!/bin/sh\nexec {OTHER_VERSIONS[version]} "$@"\n'
        drives.guest.sh("cat >/usr/local/sbin/nvme; chmod +x /usr/local/sbin/nvme", script.encode())
    assert f"nvme version {version}" in drives.guest.sh("nvme version")
    drives.fill("solo")
    erased = drives.erase(SOLO)
    assert (erased["method"], erased["purge"], erased["markers"] >= 64) == ("nvme-format-user", True, True)
    assert not drives.has_old_data("solo")
    found = drives.format(SOLO, sector_size=4096, write_cache=False)
    assert (found["sector_size"], found["write_cache"], found["changed"]) == (4096, False, True)
    assert (drives.geometry("solo"), cache(drives)) == ((40 * MIB, 4096), "0")
    conditions = drives.call("tune", SOLO, governor="keep", scheduler="keep")["conditions"]["solo"]
    assert (conditions["power_state"], conditions["power_limit_w"]) == ("0", 25)
    assert drives.restore(SOLO) == ["restore solo to 40 MiB in sectors of 512, write cache on"]
    assert (drives.geometry("solo"), cache(drives)) == ((40 * MIB, 512), "1")


@pytest.mark.parametrize("size", [512, 4096])
@pytest.mark.long
def test_protection_information_outlasts_an_erase_and_goes_with_the_restore(drives, size):
    def protection():
        return drives.guest.sh(f"nvme id-ns {PATHS['solo']} | grep -E '^dps|in use'")

    found = drives.format(SOLO, sector_size=size, protection=True)
    assert drives.erase(SOLO)["purge"]
    assert "dps     : 0x1" in protection()
    assert "ms:8 " in protection()
    # QEMU takes the room for it out of the capacity.
    assert (found["capacity"], size) == drives.geometry("solo") < (40 * MIB, size)
    assert drives.format(SOLO, sector_size=size, protection=True) == {**found, "changed": False}
    drives.restore(SOLO)
    assert "ms:0 " in protection()
    assert drives.geometry("solo") == (40 * MIB, 512)


@pytest.mark.parametrize(
    ("method", "option"), [("nvme-format-crypto", "--ses=2"), ("nvme-format-user", "--ses=1"), ("discard", None)]
)
def test_one_namespace_is_erased_and_its_sibling_is_not(drives, method, option):
    drives.fill("twin1", "twin2")
    drives.stand_in("nvme", fna=4)
    sibling = drives.guest.checksum("twin2")
    assert drives.erase(TWIN1, erase=method)["purge"] == bool(option)
    assert [option in call for call in drives.calls("nvme format")] == [True] * bool(option)
    assert not drives.has_old_data("twin1")
    assert drives.guest.checksum("twin2") == sibling


@pytest.mark.parametrize(
    ("sanicap", "method", "action"), [(3, "nvme-sanitize-block", 2), (1, "nvme-sanitize-crypto", 4)]
)
def test_a_sanitize_that_succeeds(drives, sanicap, method, action):
    drives.fill("solo")
    drives.stand_in("nvme", sanicap=sanicap)
    assert drives.erase(SOLO)["method"] == method
    assert [call.split()[3] for call in drives.calls("--sanact")] == [f"--sanact={action}"]
    assert not drives.has_old_data("solo")


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        ("fail", "the drive reports that the sanitize failed"),
        ("pretend", r"nvme-sanitize-block reported success, but 6\d of the 6\d markers"),
        ("stall", "the sanitize has stood at 1% for 2 s; the drive takes no I/O until it ends"),
        ("crawl", "the sanitize is only at 0% after 4 s"),
    ],
)
def test_a_sanitize_that_does_not(drives, behaviour, message):
    drives.stand_in("nvme", sanicap=2, sanitize=behaviour)
    with pytest.raises(LabError, match=message):
        drives.erase(SOLO, erase_stall="2s", erase_timeout="4s")
    assert "failure-mode" not in drives.guest.sh(f"ls {STATE}")
    if behaviour == "stall":
        with pytest.raises(LabError, match="an earlier sanitize is still running, at 1%"):
            drives.erase(SOLO)


@pytest.mark.long
def test_a_long_sanitize_tells_its_progress_and_outlasts_its_caller(drives):
    drives.fill("solo")
    drives.stand_in("nvme", sanicap=2, sanitize="stall")
    assert drives.erase(SOLO, job="job") == {"running": True, "progress": "solo: the sanitize is at 1%"}
    drives.close()
    with pytest.raises(LabError, match="another run is erasing or formatting it"):
        drives.erase(SOLO)
    drives.set(sanitize="succeed")
    while (result := drives.erase(SOLO, job="job")).get("running"):
        pass
    assert result["method"] == "nvme-sanitize-block"
    assert len(drives.calls("--sanact")) == 1
    assert not drives.has_old_data("solo")


@pytest.fixture
def managed(drives):
    """Returns the size of the pool's namespace, in a list, as the kernel has it."""
    drives.stand_in("nvme", pool=1, managed="")

    def sizes():
        listed = drives.guest.sh("udevadm settle; lsblk -dbn -o SERIAL,SIZE")
        return [int(line.split()[1]) for line in listed.splitlines() if line.startswith("POOL0001")]

    yield sizes
    assert sizes() == [1000 * MIB]


@pytest.mark.long
def test_a_namespace_is_erased_whole_then_resized_then_restored(drives, managed):
    device = {**POOL, "raw_capacity": "1250MiB"}
    assert drives.format(device, capacity="80.5%", check=True)["changed"]
    assert drives.calls("nvme format", "delete-ns") == []
    found = drives.format(device, capacity="80.5%")
    assert managed() == [found["capacity"]] == [800 * MIB]
    assert (found["mechanism"], found["overprovisioning_of_raw_pct"], found["overprovisioning_of_usable_pct"]) == (
        "namespace",
        36,
        56.25,
    )
    assert [call.split()[1] for call in drives.calls("nvme format", "delete-ns", "create-ns")] == [
        "format",
        "delete-ns",
        "create-ns",
    ]
    assert drives.format(device, overprovisioning="36%") == {**found, "changed": False}
    assert drives.erase(device, whole=True)["capacity"] == 1000 * MIB
    assert not drives.format(device, name="stock")["changed"]
    drives.format(device, capacity="800MiB", erased=True)
    assert drives.restore(device, check=True)
    assert managed() == [800 * MIB]
    assert drives.restore(device) == ["restore pool to 1000 MiB in sectors of 512, write cache on"]
    assert drives.restore(device) == []


@pytest.mark.long
def test_a_drive_that_arrives_resized_is_never_stock(drives, managed):
    drives.format(POOL, capacity="80%")
    drives.guest.sh("rm -r /var/lib/ssdlab")
    with pytest.raises(LabError, match="holds 800 MiB of its factory capacity of 1000 MiB, and ssdlab cannot resize"):
        drives.format({**POOL, "resize": "range"}, name="stock")
    assert not drives.format(POOL, capacity="80%")["changed"]
    assert drives.format(POOL, name="stock")["capacity"] == 1000 * MIB
    drives.restore(POOL)
    assert managed() == [800 * MIB]
    drives.format(POOL, name="stock")


@pytest.mark.long
def test_a_size_that_the_drive_rejects(drives, managed):
    with pytest.raises(LabError, match="Invalid Field in Command; the namespace is back at its last size"):
        drives.format({**POOL, "resize": "namespace"}, capacity="40%")
    found = drives.format(POOL, capacity="40%")
    assert (found["capacity"], found["mechanism"]) == (400 * MIB, "restricted range")
    assert "Invalid Field in Command" in found["note"]


@pytest.mark.parametrize("before", ["create-ns", "attach-ns"])
@pytest.mark.long
def test_a_kill_in_the_middle_of_a_resize(drives, managed, lab, before):
    drives.call("reserve", POOL, run_id="crashed")
    drives.set(pause=before)
    killer = threading.Thread(target=drives.kill_where_paused)
    killer.start()
    with pytest.raises(LabError, match="cut short: its process was killed"):  # noqa: PT012
        while drives.format(POOL, capacity="80%", job="job"):
            pass
    killer.join()
    assert managed() == []
    with pytest.raises(LabError, match=r"a change of its format was cut short; run the playbook ssd.lab.restore"):
        drives.erase(POOL)
    lab.hosts["guest"]["lab_devices"] = [POOL]
    played = lab.play("playbooks/restore.yml")
    assert played.returncode == 0, played.stdout
    assert "guest: restore pool to 1000 MiB in sectors of 512" in played.stdout
    assert "guest: release the drives of the run crashed" in played.stdout
    assert drives.guest.sh("find /var/lib/ssdlab -name '*.json'") == ""
