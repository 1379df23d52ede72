"""Drivers, with the real modprobe, DKMS, apt and dnf."""

import hashlib
import re
import subprocess

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from rigs.guest import MIB
from support import REPO
from support.drives import PATHS, SATA, SOLO, given
from support.playbooks import said

pytestmark = pytest.mark.long

POLLED = {"name": "polled", "module": "nvme", "parameters": {"poll_queues": 1}}
CARD = given("card", path="/dev/labdisk")
MOUNTED = (f"mkfs.ext4 -qF {PATHS['twin2']}; mount {PATHS['twin2']} /mnt", "! mountpoint -q /mnt || umount /mnt")


def poll_queues(drives):
    return drives.guest.sh("cat /sys/module/nvme/parameters/poll_queues")


def changes_in(played):
    assert played.returncode == 0, played.stdout
    return int(re.search(r"^guest +: ok=\d+ +changed=(\d+)", played.stdout, re.MULTILINE)[1])


@pytest.mark.parametrize(
    ("device", "driver", "message"),
    [
        (
            SOLO,
            {"module": "nvme", "parameters": {"poll_queue": 1}},
            "nvme has no parameter poll_queue; it has .*poll_queues",
        ),
        (SOLO, {"module": "nvmee"}, "the kernel has no module nvmee"),
        (SATA, {"module": "nvme"}, "/dev/sd. is bound to ahci, not to nvme"),
        (SOLO, {"module": "nvme", "version": "9.9"}, "its version is 1.0, not 9.9"),
        (SOLO, {"module": "nvme", "replaces": "virtio_blk"}, "virtio_blk cannot be replaced, .* it holds /"),
    ],
)
def test_a_driver_that_is_not_as_described(drives, device, driver, message):
    with pytest.raises(LabError, match=message):
        drives.driver(device, driver)
    assert drives.guest.sh("ls /etc/modprobe.d | grep ssdlab || true") == ""


def test_a_module_is_not_unloaded_under_another_disk_or_another_run(drives):
    with drives.meanwhile(*MOUNTED), pytest.raises(LabError, match=r"mounted on /mnt\. That takes a reboot"):
        drives.driver(SOLO, POLLED)
    drives.call("reserve", given("twin", serial="TWIN0001", namespace=1), run_id="theirs")
    drives.process = "elsewhere 2 2"
    with pytest.raises(LabError, match="a reboot would end the run theirs"):
        drives.driver(SOLO, POLLED, may_reboot=True)
    assert (poll_queues(drives), drives.guest.sh("ls /etc/modprobe.d | grep ssdlab || true")) == ("0", "")


def test_a_reboot_where_it_is_allowed(drives, lab):
    boot = drives.guest.sh(f"{MOUNTED[0]}; cat /proc/sys/kernel/random/boot_id")
    drives.close()
    lab.hosts["guest"].update(lab_devices=[SOLO], lab_allow_reboot=True)
    assert changes_in(lab.play_own(roles=[{"role": "ssd.lab.driver", "driver_trial": POLLED}])) == 2
    drives.guest.wait()
    assert drives.guest.sh("cat /proc/sys/kernel/random/boot_id") != boot
    assert poll_queues(drives) == "1"
    assert drives.driver(SOLO)["changes"] == ["take out the driver polled", "unload nvme"]
    assert poll_queues(drives) == "0"


@pytest.fixture(scope="module")
def built(guest, tmp_path_factory):
    """The source archive on the controller; the first test that uses it leaves the built module in the guest."""
    archive = tmp_path_factory.mktemp("driver") / "lab disk.tar.gz"
    subprocess.run(["tar", "-czf", archive, "-C", REPO / "tests/rigs", "labdisk"], check=True)
    return archive


@pytest.fixture
def repository(drives):
    if drives.guest.ssh("test -e /srv/repository/labdisk.rpm").returncode:
        build = "make -s -C /lib/modules/$(uname -r)/build M=/opt/rigs/labdisk; cp /opt/rigs/labdisk/labdisk.ko /srv"
        drives.guest.sh(f"[ -e /srv/labdisk.ko ] || {{ {build}; }}; sh /opt/rigs/labdisk/package.sh /srv/labdisk.ko")


def staged(drives, name):
    """A package as the role would have fetched it."""
    digest = drives.guest.sh(f"sha256sum </srv/repository/{name}")[:64]
    drives.guest.sh(f"install -D /srv/repository/{name} /var/lib/ssdlab/downloads/{digest[:16]}-{name}")
    return {"url": f"https://example.com/{name}", "checksum": digest}


def test_dkms_from_a_file_on_the_controller(drives, lab, built):
    checksum = hashlib.sha256(built.read_bytes()).hexdigest()
    source = {"file": str(built), "checksum": f"sha256:{checksum}"}
    driver = {"name": "own", "module": "labdisk", "version": "1.0", "dkms": source, "parameters": {"megabytes": 24}}
    lab.hosts["guest"]["lab_devices"] = [CARD]
    played = lab.play_own(roles=[{"role": "ssd.lab.driver", "driver_trial": driver}])
    assert changes_in(played)
    assert "guest: build labdisk 1.0" in played.stdout
    assert drives.geometry("/dev/labdisk") == (24 * MIB, 512)
    assert drives.driver(CARD, driver)["changes"] == []
    drives.guest.sh("cp $(modinfo -n labdisk) /srv/labdisk.ko")
    drives.driver(SOLO)
    assert drives.guest.sh("dkms status; ls /usr/src /sys/block /etc/modprobe.d | grep lab || true") == ""


def test_debian_packages_from_a_url_and_a_repository(drives, lab, repository):
    def installed():
        return drives.guest.sh("dpkg-query -W -f '${Version}' labdisk || true")

    lasting = {**CARD, "driver": {"module": "labdisk", "packages": "labdisk"}}
    assert drives.driver(lasting)["changes"] == ["install labdisk", "load labdisk"]
    assert (installed(), drives.driver(lasting)["changes"]) == ("1.0", [])
    checksum = drives.guest.sh("sha256sum </srv/repository/labdisk-1.1.deb")[:64]
    lab.hosts["guest"]["lab_devices"] = [lasting]
    for given_checksum, version in (("0" * 64, "1.0"), (checksum, "1.1")):
        source = {"url": "file:///srv/repository/labdisk-1.1.deb", "checksum": given_checksum}
        played = lab.play_own(
            roles=[{"role": "ssd.lab.driver", "driver_trial": {"module": "labdisk", "packages": [source]}}]
        )
        assert (installed(), "did not match" in played.stdout) == (version, version == "1.0"), played.stdout
    drives.driver(lasting)
    assert (installed(), drives.geometry("/dev/labdisk")) == ("1.0", (16 * MIB, 512))
    drives.guest.sh("rmmod labdisk; dpkg --purge labdisk")


def test_an_rpm_on_a_guest_that_calls_itself_red_hat(drives, repository):
    driver = {"module": "labdisk", "packages": [staged(drives, "labdisk-1.1.deb"), staged(drives, "labdisk.rpm")]}
    disguise = (
        "printf 'ID=rocky\\nID_LIKE=\"rhel centos\"\\n' >/run/os-release; mount --bind /run/os-release /etc/os-release"
    )
    with drives.meanwhile(disguise, "umount /etc/os-release"):
        assert drives.driver(CARD, driver)["changes"] == ["install labdisk", "load labdisk"]
        assert drives.guest.sh("rpm -q labdisk").startswith("labdisk-1.0-1")
        assert drives.driver(CARD, driver)["changes"] == []
        drives.driver(SOLO)
    assert drives.guest.sh("rpm -qa; ls /sys/block | grep lab || true") == ""


def test_missing_tools_are_installed(drives, repository, lab):
    def inspect(*arguments, install=True):
        keep = {"rig_cpu_governor": "keep", "rig_io_scheduler": "keep"}
        return lab.play_own(*arguments, roles=[{"role": "ssd.lab.rig", "rig_install": install, **keep}])

    lab.hosts["guest"]["lab_devices"] = [SATA]
    drives.guest.sh("dpkg --remove hdparm")
    assert "would change: install hdparm" in inspect("--check").stdout
    assert "hdparm is not installed" in said(inspect(install=False))
    installing = inspect()
    assert (changes_in(installing), "guest: install hdparm" in installing.stdout) == (1, True)
    assert changes_in(inspect()) == 0


def test_the_roles_preview_change_and_then_rest(drives, lab):
    def state():
        scheduler = drives.guest.sh(f"cat /sys/block/$(basename $(readlink {PATHS['sata']}))/queue/scheduler")
        return poll_queues(drives), drives.geometry("solo")[1], re.search(r"\[(.*)\]", scheduler)[1]

    lab.hosts["guest"]["lab_devices"] = [SOLO, SATA]
    roles = [
        {"role": "ssd.lab.driver", "driver_devices": [SOLO], "driver_trial": POLLED},
        {"role": "ssd.lab.format", "format_devices": [SOLO], "format_wanted": {"name": "4kn", "sector_size": 4096}},
        "ssd.lab.rig",
    ]
    before = state()
    assert (changes_in(lab.play_own("--check", roles=roles)), state()) == (3, ("0", 512, "mq-deadline"))
    assert (changes_in(lab.play_own(roles=roles)), state()) == (3, ("1", 4096, "none"))
    assert (changes_in(lab.play_own(roles=roles)), state()) == (0, ("1", 4096, "none"))
    assert (changes_in(lab.play("playbooks/restore.yml")), state()) == (2, before)
