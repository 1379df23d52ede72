"""A device with `read_only: true` is measured, and never changed."""

import hashlib
import os
from pathlib import Path

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.disks import guard
from ansible_collections.ssd.lab.plugins.module_utils.preparation import formatting
from ansible_collections.ssd.lab.plugins.module_utils.schema.devices import Caller
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.schema.layout import Format
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import inventory
from rigs import paused, wait_for
from support import MIB, brief, read_manifest, read_table
from support.bench import erase_all

READS = {"method": "matrix", "read_pcts": 100, "access": ["sequential", "random"], "threads": 1, "step": "400ms"}


@pytest.fixture(params=["loop", "file"])
def kept(request, tmp_path):
    """A device that holds someone's data, and a check that nothing has been written to it."""
    path = request.getfixturevalue("make_loop")(8 * MIB) if request.param == "loop" else str(tmp_path / "theirs.img")
    with open(path, "wb") as stream:
        stream.write(os.urandom(8 * MIB))
        os.fsync(stream.fileno())

    def state():
        checksum = hashlib.sha256(Path(path).read_bytes()).hexdigest()
        if request.param == "file":
            return checksum, os.stat(path).st_mtime_ns
        counters = Path("/sys/block", Path(path).name, "stat").read_text().split()
        return checksum, counters[4], counters[6], counters[11]

    before = state()
    where = {"path": path} if request.param == "loop" else {"file": path, "size": "8MiB"}
    yield {"name": "theirs", "read_only": True, **where}
    assert state() == before


def test_a_review_only_reads(lab, kept):
    lab.hosts["rig"]["lab_devices"] = [kept]
    lab.campaign(READS)
    played = lab.play()
    assert played.returncode == 0, played.stdout
    assert ("Will only be read" in played.stdout, "Will be erased" in played.stdout) == (True, False)
    (test,) = read_manifest(lab.run)["tests"]
    assert (test["erase"], "unknown_state" in test["cautions"]) == (None, True)
    rows = read_table(lab.run, "points")
    assert [(row["phase"], row["unwritten_pct"], float(row["iops"]) > 0) for row in rows] == [("measure", "", True)] * 2


def test_no_descriptor_can_write_and_fio_is_locked_too(bench, kept):
    def look(bench):
        wait_for(lambda: bench.records("interval"), "an interval")
        target = kept.get("path") or kept["file"]
        fio = bench.fio_pids()[0]
        with paused(fio), paused(bench.pid):
            for pid in (bench.pid, fio):
                own = [link.name for link in Path(f"/proc/{pid}/fd").iterdir() if str(link.resolve()) == target]
                flags.extend(int(Path(f"/proc/{pid}/fdinfo/{name}").read_text().split()[3], 8) for name in own)
            commands.append(Path(f"/proc/{fio}/cmdline").read_text().split("\0"))

    flags, commands = [], []
    bench.device, bench.meanwhile = kept, look
    assert bench.run({**READS, "access": "random", "step": "2s", "interval": "200ms"})[0].status == "ok"
    assert len(flags) >= 2
    assert {one & os.O_ACCMODE for one in flags} == {os.O_RDONLY}
    assert "--readonly" in commands[0]


@pytest.mark.parametrize(
    ("test", "campaign"),
    [
        ({**READS, "read_pcts": [100, 99]}, {}),
        ({**READS, "verify": True}, {}),
        ({"method": "matrix", "workloads": "t"}, {"workloads": [{"name": "t", "trim": True, "block_size": "1M"}]}),
        (brief(workloads=["webserver"]), {}),
        ({"method": "replay"}, {}),
        ({**READS, "volume": {"layout": "jbod"}}, {}),
        (READS, {"formats": [{"name": "cached", "write_cache": False}]}),
    ],
)
def test_a_test_that_would_write_is_refused_while_planning(bench, kept, test, campaign):
    bench.device = {**kept, "destroy_data": True}
    with pytest.raises(LabError, match="read_only: true"):
        bench.plan(test, **campaign)


def test_the_host_refuses_every_change(kept):
    entries = inventory.entries([{**kept, "destroy_data": True}], "rig")
    with pytest.raises(LabError, match="read_only: true"):
        erase_all(entries)
    with pytest.raises(LabError, match="read_only: true"):
        formatting.format_all(entries, Caller(), Format("stock"), None, dry_run=False)
    with pytest.raises(LabError, match="read_only: true"), guard.claimed(entries[0], Caller()):
        pass
