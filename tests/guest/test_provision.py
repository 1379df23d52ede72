"""Readying a rig."""

import re

import pytest

from support import brief
from support.drives import SOLO

pytestmark = pytest.mark.long


def test_a_bare_host_is_readied_once_and_erased_again_only_when_told(drives, lab):
    """Its fio is in a package that apt finds in a folder."""
    guest = drives.guest
    guest.sh(
        "mkdir -p /opt/bare/fio/DEBIAN /opt/bare/fio/usr/bin; cd /opt/bare; cp /usr/bin/fio fio/usr/bin;"
        "dpkg -s fio | grep -E '^(Package|Architecture|Maintainer):' >fio/DEBIAN/control;"
        "printf 'Version: 99\\nDescription: fio\\n' >>fio/DEBIAN/control; dpkg-deb -Znone -b fio fio.deb;"
        "{ cat fio/DEBIAN/control; echo Filename: ./fio.deb; echo Size: $(stat -c%s fio.deb); } >Packages;"
        "echo SHA256: $(sha256sum <fio.deb | cut -d' ' -f1) >>Packages;"
        "dpkg --remove fio;"
        "cp /etc/apt/sources.list .; echo 'deb [trusted=yes] file:/opt/bare ./' >/etc/apt/sources.list"
    )
    lab.hosts["guest"]["lab_devices"] = [SOLO]
    lab.campaign(brief(), formats=[{"name": "4kn", "sector_size": 4096}, "stock"])
    drives.fill("solo")

    def provision(*options):
        played = lab.play("playbooks/provision.yml", *options)
        assert played.returncode == 0, played.stdout
        return played.stdout, int(re.search(r"guest .* changed=(\d+)", played.stdout)[1])

    try:
        assert "guest: install fio" in provision()[0]
        assert (drives.geometry("solo")[1], drives.has_old_data("solo")) == (4096, False)
        drives.fill("solo")
        assert (provision()[1], drives.has_old_data("solo")) == (0, True)
        provision("-e", "lab_erase_again=true")
        assert not drives.has_old_data("solo")
    finally:
        guest.sh("cp /opt/bare/sources.list /etc/apt; [ -x /usr/bin/fio ] || cp /opt/bare/fio/usr/bin/fio /usr/bin")
        drives.restore(SOLO)
