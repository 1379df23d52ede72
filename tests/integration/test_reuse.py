"""With `erase: none`, a drive is reused only if what was done to it is what the test would do."""

import math

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils.analysis import words
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis.results import Results
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import text
from ansible_collections.ssd.lab.plugins.plugin_utils.run.folder import RunFolder
from support import MIB, brief

OWN = {"name": "own", "read_pct": 50, "block_size": "4k"}
BRIEF = {"until": "saturated", "max_duration": "60s", "interval": "100ms", "threads": 1, "queue_depth": 1}
SMOKE = {**BRIEF, "min_drive_writes": 0.05}


@pytest.fixture
def night(bench, make_loop):
    """Runs a test on one drive, whose rate is so even that it is soon saturated."""
    bench.device = {"name": "loop", "path": make_loop(16 * MIB), "destroy_data": True}

    def run(workload=OWN, **keys):
        test = brief(**{"workloads": ["own"], "precondition": SMOKE, "erase": "none", "fill": False, **keys})
        paced = {**workload, "fio_options": {"rate_iops": 400, **workload.get("fio_options", {})}}
        (record,) = bench.run({**test, "step": "100ms"}, workloads=[paced])
        assert record.status == "ok"
        return record

    assert run().saturated
    return run


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({"fill": True}, "it was not filled, and this test fills it 1 time"),
        (
            {"precondition": {**BRIEF, "max_duration": "600ms"}},
            "it counted as saturated from 0.05 capacities on, and this test asks for 4",
        ),
        (
            {"workload": {**OWN, "block_size": "64k"}},
            "the block size of the writes that saturated it was 4096, and this test's is 65536",
        ),
        ({"data": "reused"}, "the data of the writes that saturated it was random, and this test's is reused"),
        (
            {"precondition": {**SMOKE, "until": "duration", "duration": "1s"}},
            "its preconditioning did not have to last the 1 s that this test asks for",
        ),
    ],
    ids=["fill", "rule", "sizes", "data", "time"],
)
def test_a_drive_that_a_smoke_test_saturated_is_erased_for_a_test_that_asks_for_more(night, keys, why):
    record = night(**keys)
    assert (record.reused, record.erase.method, record.erase.not_reused) == (None, "discard", why)


def test_a_reused_drive_that_was_never_filled_stays_as_unwritten_as_it_was(night, bench):
    written = float(bench.rows("points")[-1]["drive_writes"])
    for _ in range(2):
        assert night().reused
        written += float(bench.rows("points")[-1]["drive_writes"])
        (row,) = bench.rows("averages")
        assert float(row["unwritten_pct"]) == pytest.approx(100 * math.exp(-written), abs=0.1)
        assert "unwritten_reads" in row["cautions"]


def test_a_matrix_reuses_a_drive_whatever_the_name_of_its_writes_and_only_until_it_writes_otherwise(night, bench):
    renamed = {**OWN, "name": "renamed", "fio_options": {"rate_iops": 400}}
    matrix = {"method": "matrix", "erase": "none", "fill": False, "settle": False, "step": "100ms", "threads": 1}
    matrix.update(precondition={**SMOKE, "workload": "renamed"}, block_sizes="64k", read_pcts=0)
    assert "and its own writes do not leave it so" in text.describe(bench.plan(matrix, workloads=[renamed]))
    assert bench.run(matrix, workloads=[renamed])[0].reused
    assert night().reused is None


def test_a_matrix_that_measures_before_it_preconditions_is_always_erased(night, bench):
    matrix = {"method": "matrix", "erase": "none", "access": "sequential", "block_sizes": "1M", "step": "100ms"}
    assert "is erased in spite of `erase: none`" in text.describe(bench.plan(matrix))
    (record,) = bench.run(matrix)
    assert (record.reused, record.erase.method) == (None, "discard")


def test_a_test_whose_preconditioning_is_skipped_ends_well(bench, make_loop):
    bench.device = {"name": "loop", "path": make_loop(16 * MIB, sector_size=4096), "destroy_data": True}
    matrix = {"method": "matrix", "erase": "none", "read_pcts": 100, "step": "100ms"}
    (record,) = bench.run({**matrix, "precondition": {"workload": "own"}}, workloads=[{**OWN, "block_size": 512}])
    assert (record.status, record.saturated) == ("ok", None)


def test_the_loads_of_a_matrix_keep_their_names_on_a_reused_drive(bench, make_loop):
    """Without its fill, each step has another number."""
    bench.device = {"name": "loop", "path": make_loop(16 * MIB), "destroy_data": True}
    test = {"method": "matrix", "workloads": ["pair"], "threads": [1], "queue_depths": [1, 2], "step": "100ms"}
    settings = {"erase": "none", "fill": True, "precondition": {**SMOKE, "workload": "own"}, "settle": False}
    pair = {"name": "pair", "jobs": [{"name": name, "read_pct": 100, "block_size": "4k"} for name in "ab"]}
    for is_reused in (False, True):
        (record,) = bench.run({**test, **settings}, workloads=[pair, {**OWN, "fio_options": {"rate_iops": 400}}])
        assert bool(record.reused) == is_reused
        shown = [words.step(one) for one in Results.read([RunFolder(bench.path)]).averages[record.id]]
        assert shown == [row["load"] for row in bench.rows("averages", job="total")]
