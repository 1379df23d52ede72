"""Real fio on the simulated flash drive, held against the drive's true level."""

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils.analysis.results import Results, Table
from ansible_collections.ssd.lab.plugins.plugin_utils.report.contents import Contents
from ansible_collections.ssd.lab.plugins.plugin_utils.run.folder import RunFolder
from rigs import flash
from rigs.flash import PAGE, Flash
from rigs.models import debian_programs
from support import shipped
from support.bench import Bench
from support.clockless import Run
from support.cuts import cut_once
from support.simulated import BRISK, aim_at, only_reading

pytestmark = pytest.mark.throttled


def report(bench):
    return Contents.from_results(Results.read([RunFolder(bench.path)]))


def assert_saturated_fast(bench, tmp_path, model):
    with flash.served(model, tmp_path / "flash") as drive:
        aim_at(bench, drive)
        (record,) = bench.run(only_reading())
        assert (record.status, record.saturated, record.saturation.rule) == ("ok", True, "saturated-fast")
        assert record.saturation.average == pytest.approx(model.true_iops(), rel=0.05)
        assert drive.flash_writes() <= 4.5
    graded = sum(float(row["iops"]) * float(row["duration_s"]) for row in bench.rows("points", phase="grade"))
    assert graded * PAGE == pytest.approx(model.raw_capacity - model.pages * PAGE, rel=0.02)


def test_fast_preconditioning_finds_the_true_level_behind_a_cache(runner, tmp_path):
    assert_saturated_fast(runner, tmp_path, Flash(0.127, cache=0.05, pages=16384))


def test_a_precise_matrix_on_large_units_agrees_with_the_model_without_a_clock(bench, tmp_path):
    model = Flash(0.127, pages=8192, block_pages=16, unit=16384, speed=4000)
    loads = {"block_sizes": ["4k"], "read_pcts": [0], "threads": 1, "queue_depths": 4}
    assert_agrees(bench, tmp_path, model, {**loads, "step": {"precision": "5%", "min": "1s", "max": "20s"}})


@pytest.mark.long
def test_a_matrix_that_goes_on_as_its_drive_was_left_finds_the_true_level_with_far_fewer_writes(bench, tmp_path):
    model, loads = Flash(0.127, pages=16384), {"threads": 1, "queue_depths": [4, 8], "step": "3s"}
    with flash.served(model, tmp_path / "flash") as drive:
        aim_at(bench, drive)
        cut_once(bench, 1, "runner")
        bench.run({"method": "matrix", **loads, "precondition": BRISK})
        (record,) = bench.resume()
    assert (record.status, record.steady, record.saturated) == ("ok", True, True)
    rows = bench.rows("points", status="ok")
    first, again = (
        sum(float(row["duration_s"]) for row in rows if row["attempt"] == attempt and row["phase"] != "measure")
        for attempt in "12"
    )
    writes = [float(row["iops"]) / model.true_iops() for row in bench.rows("averages", status="ok", read_pct=0)]
    print(f"Preparing took {first:.1f} s, and then {again:.1f} s. The writes are {writes} of the truth.")
    assert writes == pytest.approx([1, 1], rel=0.05)
    assert again < first / 2


@pytest.mark.long
def test_a_precise_matrix_of_48_loads_agrees_with_the_model_without_a_clock(bench, tmp_path):
    loads = {"access": ["sequential", "random"], "block_sizes": ["8k", "16k", "24k", "32k"], "read_pcts": [100, 70, 0]}
    loads |= {"threads": 1, "queue_depths": [4, 8], "step": {"precision": "2%", "min": "1s", "max": "2min"}}
    assert_agrees(bench, tmp_path, Flash(0.127, block_pages=16, unit=8192, speed=3500), loads)


def assert_agrees(bench, tmp_path, model, loads):
    test, home = {"method": "matrix", **loads, "precondition": BRISK}, tmp_path / "clockless"
    home.mkdir()
    with flash.served(model, tmp_path / "flash") as drive:
        aim_at(bench, drive)
        (record,) = bench.run(test)
    assert (record.status, record.saturated, record.saturation.rule) == ("ok", True, "saturated-fast")
    rows, clockless = bench.rows("averages"), Run(Bench(home), model, test)
    precision, strays = float(loads["step"]["precision"].rstrip("%")), []
    for row, modelled in zip(rows, clockless.measured, strict=True):
        assert (row["load"], row["indirection_unit"]) == (modelled.step.labels.load, str(model.unit))
        assert float(row["iops_error_pct"]) <= precision
        assert "imprecise" not in row["cautions"]
        strays.append(100 * abs(float(row["iops"]) / modelled.iops - 1))
    seconds = (record.ended - record.started).total_seconds()
    print(
        f"The worst figure is {max(strays):.1f}% off. It took {seconds:.0f} s, and the model {clockless.now():.0f} s."
    )
    assert max(strays) <= 2 * precision


@pytest.mark.long
def test_swings_that_the_recorded_intervals_hide_are_found_and_waited_for(bench, tmp_path):
    model = Flash(0.127, block_pages=16, speed=6000, swing=0.32, period_s=6)
    loads = {"read_pcts": [0], "threads": 1, "queue_depths": 4, "step": {"precision": "2%", "min": "2s", "max": "1min"}}
    with flash.served(model, tmp_path / "flash") as drive:
        aim_at(bench, drive)
        (record,) = bench.run({"method": "matrix", **loads, "precondition": {**BRISK, "interval": "6s"}})
    (row,) = bench.rows("averages")
    assert (record.saturated, record.steady, record.swings.period_s) == (True, True, pytest.approx(6, rel=0.05))
    assert float(row["iops"]) == pytest.approx(model.true_iops(), rel=0.03)
    count = float(row["duration_s"]) / 6
    assert (count > 1.9, abs(count - round(count)) < 0.1) == (True, True)


@pytest.mark.long
def test_with_the_oldest_fio(bench, tmp_path):
    bench.fio = str(debian_programs("bullseye") / "fio")
    assert_saturated_fast(bench, tmp_path, Flash(0.127, pages=16384))


@pytest.mark.long
def test_the_campaign_overprovisioning_follows_the_models_curve(bench, tmp_path):
    model = Flash(0.07, pages=16384)
    tests, rest = shipped.campaign("overprovisioning", precondition=BRISK, step="2s", ramp="200ms")
    with flash.served(model, tmp_path / "flash") as drive:
        aim_at(bench, drive)
        assert {(record.status, record.saturated) for record in bench.run(*tests, **rest)} == {("ok", True)}
    charts = {chart.title.text.removeprefix("4 KiB random writes: "): chart for chart in report(bench).charts}
    assert "99.99% latency against over-provisioning" in charts
    (curve,) = charts["throughput against over-provisioning"].rows
    gain, cliff = report(bench).findings[:2]
    assert (gain.kind, cliff.kind) == ("Over-provisioning", "Burst and steady level")
    assert "“flash, 60-percent” gives up 40% of the capacity" in gain.text
    assert "and falls to" in cliff.text
    shares = (1, 0.95, 0.9, 0.8, 0.7, 0.6)
    assert curve["x"] == pytest.approx(
        [100 * (model.raw_capacity / PAGE / model.pages / one - 1) for one in shares], abs=0.1
    )
    print([round(level / model.true_iops(share), 3) for level, share in zip(curve["y"], shares, strict=True)])
    assert curve["y"] == pytest.approx([model.true_iops(share) for share in shares], rel=0.05)


@pytest.mark.long
def test_the_campaign_client_finds_the_cache(bench, tmp_path):
    model = Flash(0.127, cache=0.5, pages=65536)
    (_, test), rest = shipped.campaign("client", step="200ms", ramp=0)
    test["fill"] = {**test["fill"], "interval": "200ms", "queue_depth": 1, "block_size": "128k"}
    with flash.served(model, tmp_path / "flash") as drive:
        aim_at(bench, drive)
        bench.run(test, workloads=rest["workloads"])
    blocks = report(bench).sections[0].blocks
    (table,) = (block for block in blocks if isinstance(block, Table) and "SLC" in block.caption)
    speed = model.speed * PAGE / 1e6
    assert [float(cell) for cell in table.rows[0][1:5]] == pytest.approx(
        [model.cache * model.pages * PAGE / 1e9, 3 * speed, speed, 1.5 * speed], rel=0.1
    )
