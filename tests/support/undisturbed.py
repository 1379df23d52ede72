"""Comparing a run that met trouble with one that did not."""

from collections import Counter

from support import read_manifest, read_table
from support.published import assert_database_equals_tables


def results(run):
    """How often each load's result is there. A later attempt has other numbers, and may have another preparation."""
    found = Counter()
    for table in ("points", "averages"):
        for row in read_table(run, table, status="ok", phase="measure"):
            assert float(row["iops"]) > 0
            found[table, *(row[key] for key in ("workload", "read_pct", "threads", "queue_depth"))] += 1
    counted = {(row["test"], row["attempt"], row["step"]) for row in read_table(run, "intervals", in_result="true")}
    return found, len(counted)


def assert_as_undisturbed(run, undisturbed, attempts, database=None, devices=1):
    """`attempts` is how many each test took."""
    manifest = read_manifest(run)
    assert manifest["status"] == "ok"
    assert [test["attempt"] for test in manifest["tests"]] == attempts
    steps, measured = results(undisturbed)
    assert results(run) == ({step: count * devices for step, count in steps.items()}, measured * devices)
    intervals = [(row["test"], row["attempt"], row["step"], row["elapsed_s"]) for row in read_table(run, "intervals")]
    assert len(intervals) == len(set(intervals))
    erasures = [str(test["erase"]) for test in (*manifest["tests"], *manifest["earlier_attempts"]) if test["erase"]]
    assert all(test["erase"] for test in manifest["tests"])
    assert len(erasures) == len(set(erasures)), "each attempt had an erase of its own"
    if database:
        assert_database_equals_tables(database, run)
