"""Real fio on the simulated flash drive, held against the drive's true level."""

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils.analysis.results import Results, Table
from ansible_collections.ssd.lab.plugins.plugin_utils.report.contents import Contents
from ansible_collections.ssd.lab.plugins.plugin_utils.run.folder import RunFolder
from rigs import flash
from rigs.flash import PAGE, Flash
from rigs.models import debian_programs
from support import shipped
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
