"""Erasing and formatting modelled NVMe drives, through the real nvme-cli."""

import os

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from rigs.models import nvme
from support.modules import entry, given

FOUR_HOURS_MS = 4 * 3600 * 1000


def namespaces(drive):
    return [given(f"part{number}", serial=drive.serial, namespace=number) for number in (1, 2)]


@pytest.mark.parametrize(
    ("features", "method", "command", "cdw10"),
    [
        (["format", "sanitize-block", "sanitize-crypto"], "nvme-sanitize-block", "sanitize", 0b1010),
        (["format", "sanitize-crypto"], "nvme-sanitize-crypto", "sanitize", 0b1100),
        (["format", "format-crypto"], "nvme-format-user", "format", 1 << 9),
    ],
)
def test_the_best_purge_that_a_drive_offers_is_used(host, drives, features, method, command, cdw10):
    drive = host.plug("datacentre", features=features)
    drive.medium.fill()
    erased = drives.erase(entry(drive))
    assert (erased["method"], erased["purge"]) == (method, True)
    assert (drive.changes(), drive.sent(command)[0].cdw10) == ([command], cdw10)
    assert not drive.medium.has_old_data()


def test_a_cryptographic_format_is_sent_when_asked_for(host, drives):
    drive = host.plug("datacentre", features=["format", "format-crypto"])
    assert drives.erase(entry(drive), erase="nvme-format-crypto")["method"] == "nvme-format-crypto"
    assert [command.cdw10 for command in drive.sent("format")] == [2 << 9]


def test_a_format_keeps_the_sector_size_and_carries_the_erase_timeout(host, drives):
    drive = host.plug("sn640")
    drives.erase(entry(drive), erase="nvme-format-crypto")
    assert [(sent.nsid, sent.cdw10, sent.timeout_ms) for sent in drive.sent("format")] == [
        (1, 2 << 9 | 1, FOUR_HOURS_MS)
    ]


def test_a_rejected_purge_is_followed_by_the_next(host, drives):
    drive = host.plug("datacentre", rejects={"sanitize": nvme.INVALID_FIELD})
    erased = drives.erase(entry(drive))
    assert (erased["method"], drive.changes()) == ("nvme-format-user", ["sanitize", "sanitize", "format"])
    assert "nvme-sanitize-block: the drive rejected Sanitize with the status 0x2" in erased["rejected"][0]


def test_a_locked_client_drive_is_not_discarded_unasked_and_the_remedy_is_named(host, drives):
    drive = host.plug("client")
    with pytest.raises(
        LabError, match=r"rejected Format NVM with the status 0x286.*Suspending the host.*`erase: discard`"
    ):
        drives.erase(entry(drive))
    drive.medium.fill()
    assert not drives.erase(entry(drive, erase="discard"))["purge"]
    assert not drive.medium.has_old_data()


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        ("fail", "the drive reports that the sanitize failed"),
        ("pretend", r"it reported success, but 6\d of the 6\d markers"),
        ("stall", "the sanitize has stood at 1% for 1 s; the drive takes no I/O until it ends"),
        ("crawl", "the sanitize is only at 1% after 2 s"),
    ],
)
def test_a_sanitize_that_does_not_succeed(host, drives, behaviour, message):
    drive = host.plug("sanitize-fails", sanitize=behaviour)
    limits = {"erase_stall": "1s"} if behaviour == "stall" else {"erase_timeout": "2s"}
    with pytest.raises(LabError, match=message):
        drives.erase(entry(drive), erase="nvme-sanitize-block", **limits)
    assert not drive.is_in_failure_mode


def test_no_other_purge_is_sent_while_a_sanitize_stands_still(host, drives):
    drive = host.plug("sanitize-fails", sanitize="stall")
    with pytest.raises(LabError, match="has stood at 1%"):
        drives.erase(entry(drive), erase_stall="1s")
    with pytest.raises(LabError, match="an earlier sanitize is still running, at 1%"):
        drives.erase(entry(drive))
    assert drive.changes() == ["sanitize"]


@pytest.mark.long
def test_a_long_sanitize_tells_its_progress_and_outlasts_its_caller(host, drives):
    drive = host.plug("datacentre", sanitize="stall")
    drive.medium.fill()
    assert drives.erase(entry(drive), job="job") == {"running": True, "progress": "datacentre: the sanitize is at 1%"}
    drives.close()
    with pytest.raises(LabError, match="another run is erasing or formatting it"):
        drives.erase(entry(drive))
    drive.work.finish()
    while (result := drives.erase(entry(drive), job="job")).get("running"):
        pass
    assert (result["method"], drive.changes()) == ("nvme-sanitize-block", ["sanitize"])
    assert not drive.medium.has_old_data()


@pytest.mark.parametrize(
    "features", [["format", "format-reaches-all"], ["format", "erase-reaches-all"], ["sanitize-block"]]
)
def test_an_erase_that_would_reach_another_namespace(host, drives, features):
    drive = host.plug("shared", features=[*features, "namespaces"])
    first, second = namespaces(drive)
    other = drive.spaces[2].medium
    other.fill()
    for drives.listed in ([], [{**second, "destroy_data": False}]):
        with pytest.raises(LabError, match=r"would also reach /dev/nvme\d+n2 \(namespace 2\), which is not in lab_dev"):
            drives.erase(first)
    drives.listed = [second]
    with open(os.open(other.loop, os.O_EXCL), "rb"), pytest.raises(LabError, match="n2 is in use"):
        drives.erase(first)
    assert (drive.changes(), other.has_old_data()) == ([], True)
    assert drives.erase(first)["purge"]


def test_a_sanitize_is_passed_over_where_it_would_reach_a_detached_namespace(host, drives):
    drive = host.plug("shared", features=["format", "sanitize-block", "namespaces"], detached=[2])
    drive.spaces[2].medium.fill()
    with pytest.raises(LabError, match="would also reach namespace 2, which is not attached here"):
        drives.erase(entry(drive), erase="nvme-sanitize-block")
    assert drives.erase(entry(drive))["method"] == "nvme-format-user"
    assert drive.spaces[2].medium.has_old_data()


def test_settings_that_the_namespaces_of_a_drive_share(host, drives):
    drive = host.plug("shared")
    first, second = namespaces(drive)
    with pytest.raises(LabError, match="`write_cache`, which cannot be switched: it would also reach"):
        drives.format(first, write_cache=False)
    drives.listed = [second]
    with pytest.raises(LabError, match="cannot be set: its namespaces share one format"):
        drives.format(first, sector_size=4096)
    assert drive.changes() == []


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("failed", {}, "the drive has failed: it shows only 1 GiB of its 7.682 TB"),
        ("datacentre", {"critical_warning": 8}, "has become read-only"),
    ],
)
def test_a_drive_that_has_failed_is_refused(host, drives, name, changes, message):
    drive = host.plug(name, **changes)
    with pytest.raises(LabError, match=message):
        drives.erase(entry(drive))
    assert drive.changes() == []
