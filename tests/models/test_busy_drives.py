"""A drive that has accepted a sanitize or a format gets nothing else until that is known to have ended."""

import math

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from support.modules import entry

SATA = ["security", "sanitize-block", "sanitize-crypto", "discard"]
SAS = ["lists-commands", "format", "sanitize-block", "sanitize-crypto", "discard"]
NVME = ["format", "format-crypto", "sanitize-block", "sanitize-crypto", "cache"]
# sg_turs exits with 11 for this in every version. It stands for any status that is neither "ready" nor "failed", such
# as the 16 that 1.49 gives for "in progress".
ABORTED_COMMAND = (0xB, 0x4B, 0x06)


def plug(host, kind, *more, **quirks):
    name, features = {"sata": ("frozen", SATA), "sas": ("dual-path", SAS), "nvme": ("datacentre", NVME)}[kind]
    drive = host.plug(name, **{"features": [*features, *more], "looks": 5, **quirks})
    drive.medium.fill()
    return drive


def attempt(step, *arguments, **settings):
    """Return the step's result or its error, so that what the drive received can be looked at first."""
    try:
        return step(*arguments, **settings)
    except LabError as error:
        return str(error)


def changes(drive):
    return drive.changes() if callable(drive.changes) else drive.changes


@pytest.mark.parametrize(
    ("kind", "more", "quirks", "method"),
    [
        ("sata", [], {"registers": "missing"}, "ata-sanitize-block"),
        ("sata", [], {"registers": "no-sense"}, "ata-sanitize-block"),
        ("sas", [], {}, "scsi-sanitize-block"),
        ("sas", [], {"loses_polls": True}, "scsi-sanitize-block"),
        ("sas", [], {"busy_answer": ABORTED_COMMAND}, "scsi-sanitize-block"),
        ("sas", [], {"busy_answer": ABORTED_COMMAND, "features": SAS[:2]}, "scsi-format"),
        ("nvme", ["silent-log"], {}, "nvme-sanitize-block"),
    ],
)
def test_work_whose_status_is_unknown_is_waited_for(host, drives, kind, more, quirks, method):
    drive = plug(host, kind, *more, **quirks)
    erased = attempt(drives.erase, entry(drive))
    assert (drive.work.intrusions, drive.work.name) == ([], None)
    assert (erased["method"], erased["rejected"], len(changes(drive))) == (method, None, 1)
    assert not drive.medium.has_old_data()


def test_without_registers_the_markers_tell_a_sanitize_that_did_nothing(host, drives):
    drive = plug(host, "sata", registers="missing", sanitize="pretend")
    erased = attempt(drives.erase, entry(drive))
    assert (drive.work.intrusions, drive.changes) == ([], ["sanitize-block", "sanitize-crypto", "security-erase"])
    assert (erased["method"], ["markers" in one for one in erased["rejected"]]) == ("ata-secure-erase", [True, True])


@pytest.mark.parametrize(
    ("kind", "method"),
    [
        ("sata", "ata-sanitize-block"),
        ("sata", "ata-secure-erase"),
        ("sas", "scsi-sanitize-block"),
        ("sas", "scsi-format"),
    ],
)
def test_a_command_that_the_drive_accepts_and_whose_reply_is_lost(host, drives, kind, method):
    """Whether the tool then fails depends on its version."""
    drive = plug(host, kind, loses_reply=True)
    attempt(drives.erase, entry(drive), erase=method)
    assert (drive.work.intrusions, drive.work.name, len(drive.changes)) == ([], None, 1)
    assert not drive.medium.has_old_data()


def test_failure_mode_is_left_only_once_the_drive_reports_a_failed_sanitize(host, drives):
    drive = plug(host, "sas", sanitize="fail", features=SAS[:3])
    erased = attempt(drives.erase, entry(drive))
    assert (drive.work.intrusions, drive.changes) == ([], ["sanitize", "exit-failure-mode", "format"])
    assert erased["rejected"] == ["scsi-sanitize-block: the drive reports that the sanitize failed"]


@pytest.mark.parametrize(
    ("kind", "more", "quirks", "method", "message"),
    [
        ("sata", [], {"registers": "missing"}, "auto", "an earlier sanitize may still be running"),
        ("sata", [], {"loses_reply": True}, "ata-secure-erase", "an earlier secure erase may still be running"),
        ("sas", [], {}, "auto", "an earlier sanitize is still running, at 0%"),
        ("sas", [], {"busy_answer": ABORTED_COMMAND}, "scsi-format", "an earlier format is still running, at 0%"),
        ("nvme", [], {"loses_reply": True}, "nvme-format-user", "an earlier format may still be running"),
        ("nvme", ["format-progress"], {"loses_reply": True}, "nvme-format-user", "format is still running, at 40%"),
    ],
)
def test_after_a_timeout_nothing_is_sent_until_the_work_has_ended(host, drives, kind, more, quirks, method, message):
    drive = plug(host, kind, *more, looks=math.inf, **quirks)
    device = entry(drive)
    with pytest.raises(LabError):
        drives.erase(device, erase=method, erase_timeout="1s")
    # A later playbook knows only what is stored on the host.
    drives.close()
    errors = [
        attempt(drives.erase, device, erase="discard"),
        attempt(drives.format, device, capacity="80%"),
        attempt(drives.restore, device),
    ]
    assert (drive.work.intrusions, len(changes(drive))) == ([], 1)
    assert [message in error for error in errors] == [True] * 3, errors
    drive.work.finish()
    assert drives.erase(device, erase="discard")["method"] == "discard"


@pytest.mark.parametrize(("kind", "quirks"), [("sata", {"registers": "missing"}), ("sata", {}), ("sas", {})])
def test_a_sanitize_that_fails_after_its_timeout_is_named_with_the_way_out(host, drives, kind, quirks):
    drive = plug(host, kind, sanitize="fail", looks=math.inf, **quirks)
    with pytest.raises(LabError):
        drives.erase(entry(drive), erase_timeout="1s")
    drive.work.finish()
    with pytest.raises(LabError, match="Send one with hdparm"):
        drives.erase(entry(drive))
    drive.sanitize = "succeed"
    by_hand = {"sata": "hdparm --yes-i-know-what-i-am-doing --sanitize-block-erase", "sas": "sg_sanitize -B -Q -e"}
    host.sh(f"{by_hand[kind]} {drive.path}")
    drive.work.finish()
    assert drives.erase(entry(drive), erase="discard")["method"] == "discard"


def test_the_password_that_a_secure_erase_leaves_is_named_at_its_timeout_and_by_a_restore(host, drives):
    drive = plug(host, "sata", loses_reply=True, looks=math.inf)
    with pytest.raises(LabError, match="--security-disable ssdlab"):
        drives.erase(entry(drive), erase="ata-secure-erase", erase_timeout="1s")
    drive.work.name = None  # A reset breaks the erase off.
    with pytest.raises(LabError, match="--security-disable ssdlab"):
        drives.restore(entry(drive))


def test_a_resumed_run_sends_nothing_to_a_drive_that_outlived_the_erase_that_started_it(host, drives):
    drive = plug(host, "sata", registers="no-sense", looks=math.inf)
    # The tool's parent is ssdlab's worker.
    (host.programs / "hdparm").write_text(
        '#!/bin/sh\n/usr/sbin/hdparm "$@" || exit\ncase "$*" in *--sanitize-block-erase*) kill -KILL $PPID ;; esac\n'
    )
    (host.programs / "hdparm").chmod(0o755)
    with pytest.raises(LabError, match="cut short"):
        drives.erase(entry(drive), job="job")
    drives.call("rejoin", entry(drive), run_id="resumed", is_testing=False)
    error = attempt(drives.erase, entry(drive))
    assert (drive.work.intrusions, drive.changes) == ([], ["sanitize-block"])
    assert "an earlier sanitize may still be running" in error


@pytest.mark.parametrize("work", ["sanitize", "format"])
def test_work_that_someone_else_started_is_left_alone(host, drives, work):
    drive = plug(host, "sas", looks=math.inf)
    host.sh(f"sg_{work} --{'block' if work == 'sanitize' else 'format'} --quick --early {drive.path}")
    error = attempt(drives.erase, entry(drive), erase="scsi-sanitize-crypto", erase_timeout="1s")
    assert drive.work.intrusions == []
    assert f"an earlier {work} is still running" in error


def test_the_other_namespaces_of_a_drive_at_work_get_nothing_either(host, drives):
    drive = host.plug("shared", features=["format", "namespaces"], loses_reply=True, looks=math.inf)
    first, second = ({**entry(drive, namespace=number), "name": f"part{number}"} for number in (1, 2))
    with pytest.raises(LabError, match="371"):
        drives.erase(first)
    error = attempt(drives.erase, second)
    assert drive.work.intrusions == []
    assert "an earlier format may still be running" in error


@pytest.mark.parametrize("status", [0, 1])
def test_a_drive_that_works_on_after_its_vendors_tool_has_returned(host, drives, status):
    drive = plug(host, "nvme")
    profile = {"name": "maker", "erase": [["maker", "{controller}"]]}
    (host.programs / "maker").write_text(f'#!/bin/sh\nnvme sanitize "$1" --sanact=2\nexit {status}\n')
    (host.programs / "maker").chmod(0o755)
    erased = attempt(drives.erase, entry(drive, vendor=profile))
    assert (drive.work.intrusions, drive.work.name) == ([], None)
    assert erased["method"] == ("nvme-sanitize-block" if status else "vendor")


def test_a_card_is_not_attached_again_after_its_tool_has_timed_out(host, drives, tmp_path):
    drive, calls = plug(host, "nvme"), tmp_path / "calls"
    steps = {step: [["maker", step, "{target}"]] for step in ("detach", "erase", "attach")}
    profile = {"name": "maker", "target": "{controller}", **steps}
    (host.programs / "maker").write_text(f'#!/bin/sh\necho "$1" >>{calls}\n[ "$1" != erase ] || exec sleep 30\n')
    (host.programs / "maker").chmod(0o755)
    with pytest.raises(LabError, match="may still be at work"):
        drives.erase(entry(drive, vendor=profile), erase_timeout="1s")
    assert calls.read_text().split() == ["detach", "erase"]
