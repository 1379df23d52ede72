"""Drives that keep their data and drives that do not, below the real runner. Those marked `long` repeat 20 times."""

import json
import random
from contextlib import ExitStack

import pytest

import rigs
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign.datasheet import Datasheet
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import resume
from ansible_collections.ssd.lab.plugins.plugin_utils.run.folder import RunFolder
from rigs import faulty, nbd
from rigs.models import debian_programs
from support import MIB, brief

pytestmark = pytest.mark.slow

PLAIN = {"method": "integrity"}
CUTS = {"method": "integrity", "interruptions": ["power"], "cycles": 3, "load_time": "200ms", "ready_timeout": "30s"}
CAPACITY = 16 * MIB
PROTECTED = {"claimed": {"power_loss_protection": True}}
# The test, the pages of the drive's cache, the damage that has to be named, and the most blocks that may be bad.
FAULTS = {
    "lose": (PLAIN, 0, "lost", 1),
    "misplace": (PLAIN, 0, "misplaced", 2),
    "tear": (PLAIN, 0, "torn", 1),
    "rot": (PLAIN, 0, "corrupt", 1),
    "spoil": (PLAIN, 0, "unreadable", 1),
    "deaf": (CUTS, 500, "lost", 500),
    "neighbour": (CUTS, 0, "corrupt", 1),
    "tear-cut": (CUTS, 0, "torn", 1),
}
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(1, 20))]


@pytest.fixture
def plug(bench, tmp_path):
    """Gives the bench a simulated drive, which is told the `fault` once it has been erased."""
    with ExitStack() as stack:

        def plug(fault=None, entry=None, **options):
            drive = stack.enter_context(faulty.drive(tmp_path / "drive", CAPACITY, **options))
            bench.device, bench.before_start = drive.entry(**entry or {}), lambda: fault and drive.tell(fault)
            return drive

        yield plug


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_caught_and_named(bench, plug, fault, seed):
    method, cached_pages, damage, most = FAULTS[fault]
    chances = 0 if method is CUTS else random.Random(seed).randrange(1, 2000)
    drive = plug(f"{fault} {chances}", cached_pages=cached_pages, seed=seed)
    (test,) = bench.run(method)
    wrong = test.integrity.wrong_data
    assert (test.status, test.outcome, wrong.is_complete) == ("failed", "wrong data", True)
    assert wrong.counts.get(damage), wrong
    assert sum(wrong.counts.values()) <= most, wrong
    if damage != "unreadable":
        # Nothing was written afterwards, so the drive still has what the sample has.
        block = wrong.blocks[0]
        (found,), (expected,) = (bench.raw(f"block-{block.offset}.{name}") for name in ("found", "expected"))
        with (drive.folder / "drive").open("rb", buffering=0) as stream:
            stream.seek(block.offset)
            assert stream.read(block.length) == found.read_bytes() != expected.read_bytes()


@pytest.mark.parametrize("cycles", [3, pytest.param(100, marks=pytest.mark.long)])
@pytest.mark.parametrize(
    ("cached_pages", "entry", "sector_size"), [(0, PROTECTED, 4096), (300, {}, 4096), (300, {}, 512)]
)
def test_a_sound_drive_passes(bench, plug, cached_pages, entry, sector_size, cycles):
    drive = plug(entry=entry, cached_pages=cached_pages, sector_size=sector_size)
    (test,) = bench.run({**CUTS, "cycles": cycles})
    assert (test.status, test.reason) == ("ok", None)
    assert [one.name for one in test.integrity.passes] == ["fill", "random", "mixed", "sequential"]
    assert {one.checked_bytes for one in test.integrity.passes} == {CAPACITY}
    assert drive.moved_pages > CAPACITY // 4096
    done = test.integrity.cycles
    assert [(one.number, one.outcome, one.missed) for one in done] == [(n + 1, "passed", 0) for n in range(cycles)]
    assert any(one.in_flight for one in done)
    assert all(one.lost <= min(one.at_risk, cached_pages * 2) and one.ready_s > 0 for one in done)
    assert any(one.lost for one in done) == bool(cached_pages)
    assert {one.promise for one in done} == {"flushed" if cached_pages else "acknowledged"}
    assert bench.rows("averages") == bench.rows("points") == bench.rows("intervals") == []


def test_a_drive_that_claims_protection_must_keep_what_it_has_not_flushed(bench, plug):
    plug(entry=PROTECTED, cached_pages=8)
    (test,) = bench.run(CUTS)
    cycle = test.integrity.cycles[-1]
    # How full the cache is at the cut depends on when the load last flushed it.
    assert (cycle.outcome, test.integrity.wrong_data.counts) == ("failed", {"lost": cycle.bad_blocks})
    assert 1 <= cycle.bad_blocks <= 8


def test_a_drive_that_ignores_flushes_is_caught_although_its_cache_is_smaller_than_the_queue(bench, plug):
    plug("deaf", cached_pages=3)
    (test,) = bench.run({**CUTS, "cycles": 2})
    assert test.outcome == "wrong data"


def test_a_drive_that_takes_no_writes_after_a_cut_has_failed(bench, plug):
    plug("lock 0")
    (test,) = bench.run(CUTS)
    assert (test.outcome, [one.outcome for one in test.integrity.cycles]) == ("not back", ["failed"])


def test_a_claim_of_protection_cannot_be_added_to_cuts_that_were_judged_without_it(bench, plug):
    plug(cached_pages=300)
    bench.run({**CUTS, "cycles": 1})
    resume.check_claims(manifest := RunFolder(bench.path).manifest())
    manifest.claims["rig"] = {"drive": Datasheet(power_loss_protection=True)}
    with pytest.raises(LabError, match="cannot be resumed"):
        resume.check_claims(manifest)


def test_a_drive_whose_commands_wait_while_it_is_off_is_judged_by_what_it_had_answered(bench, plug):
    drive = plug(cached_pages=300)
    bench.device["power_switch"] = drive.switch(cut="freeze")
    (test,) = bench.run({**CUTS, "cycles": 1})
    (cycle,) = test.integrity.cycles
    assert (test.status, cycle.outcome) == ("ok", "passed")
    assert cycle.evidence.startswith("it stopped answering")


def test_a_cut_that_does_not_reach_the_drive_is_inconclusive(bench, plug, ssdlab):
    plug(entry={"power_switch": {"cut": ["true", "off"], "restore": ["true", "on"], "off_time": 0}})
    (test,) = bench.run(CUTS)
    assert [one.outcome for one in test.integrity.cycles] == ["inconclusive"]
    status, said = ssdlab("check", bench.path)
    assert status == 1
    assert "the drive was still taking writes" in said
    assert ": inconclusive." in said


@pytest.mark.parametrize(
    ("script", "error"),
    [
        (
            "echo no such outlet for $2 $PDU_PASSWORD; exit 3",
            "failed with the exit status 3: no such outlet for *** ***",
        ),
        ("sleep 600", "hung"),
    ],
)
def test_a_switch_that_fails_gets_an_error_and_the_power_is_restored(bench, plug, tmp_path, monkeypatch, script, error):
    monkeypatch.setenv("PDU_PASSWORD", "hunter2too")
    drive = plug()
    (program := tmp_path / "pdu").write_text(
        f"#!/bin/sh\necho $3 >>{drive.folder}/control\n[ $3 = restore ] || {{ {script}; }}\n"
    )
    program.chmod(0o755)
    commands = {name: [str(program), "7", "hunter2", name] for name in ("cut", "restore")}
    bench.device["power_switch"] = {**commands, "timeout": "1s"}
    (test,) = bench.run(CUTS)
    assert (test.outcome, test.faults) == ("failed", [])
    assert f"the switch's `cut` for drive (pdu) {error}" in test.reason
    with (drive.folder / "drive").open("rb", buffering=0) as stream:
        assert stream.read(4096)
    logged = list(map(json.loads, (bench.path / "commands/rig.jsonl").read_text().splitlines()))
    assert [(line["event"], *line["command"][1:]) for line in logged] == [
        (event, "7", "***", name) for name in ("cut", "restore") for event in ("sent", "ended")
    ]
    assert not [path for path in bench.path.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


@pytest.mark.parametrize(("returns", "outcome"), [(0, "inconclusive"), (1, "not back")])
def test_a_drive_that_stays_away_fails_once_its_switch_is_known_to_work(
    bench, plug, tmp_path, ssdlab, returns, outcome
):
    drive, count = plug(), tmp_path / "count"
    restore = f"echo >>{count}; [ $(wc -l <{count}) -gt {returns} ] || echo restore >>{drive.folder}/control"
    bench.device["power_switch"] = drive.switch(restore=["sh", "-c", restore])
    (test,) = bench.run({**CUTS, "ready_timeout": "3s"}, gates=[{"metric": "ready_s", "max": "2s"}])
    assert (test.outcome, len(test.integrity.cycles)) == (outcome, returns + 1)
    status, said = ssdlab("check", bench.path)
    assert (status, "Gate FAILED" in said, "is there, and cannot be read" in said) == (1, True, True)


def test_a_drive_that_goes_away_by_itself_gets_no_verdict(bench, plug):
    drive = plug()
    bench.meanwhile = lambda _: drive.tell("cut")
    (test,) = bench.run({**PLAIN, "drive_writes": 50})
    assert (test.outcome, test.faults) == ("failed", [])
    assert "Input/output error" in test.reason


@pytest.mark.parametrize(
    ("cache", "entry", "outcome", "has_lost"),
    [("writethrough", PROTECTED, "ok", False), ("writeback", {}, "ok", True), ("unsafe", {}, "wrong data", True)],
)
def test_the_three_caches_of_nbdkit_give_their_three_verdicts(bench, tmp_path, cache, entry, outcome, has_lost):
    with nbd.drive(tmp_path / "nbd", CAPACITY, cache) as drive:
        bench.device = drive.entry(**entry)
        (test,) = bench.run(CUTS)
    assert test.outcome == outcome, test.reason
    assert any(one.lost for one in test.integrity.cycles) == has_lost


@pytest.mark.parametrize(
    "version", ["system", *(pytest.param(one, marks=pytest.mark.long) for one in ("3.25", "newest"))]
)
def test_verify_finds_a_drive_that_drops_one_small_write_in_a_hundred(bench, plug, version):
    bench.fio = {
        "system": lambda: bench.fio,
        "3.25": lambda: str(debian_programs("bullseye") / "fio"),
        "newest": rigs.newest_fio,
    }[version]()
    drive = plug()
    (sound,) = bench.run(brief(verify=True))
    assert sound.status == "ok"
    assert [(one.name, one.sizes) for one in sound.integrity.passes] == [
        ("fill", [131072]),
        ("random", [4096]),
        ("random", [8192]),
        ("random", [131072]),
    ]
    assert {row["phase"] for row in bench.rows("points")} == {"fill", "precondition", "measure"}
    bench.before_start = lambda: drive.tell("leaky")
    (test,) = bench.run(brief(verify=True))
    assert test.outcome == "wrong data"
    assert test.integrity.wrong_data.counts == {"lost": CAPACITY // 4096 // 100}
