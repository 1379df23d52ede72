"""Stored rows are neither lost nor overlooked."""

import shutil

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils import cli
from support.constructed import Drive, construct

TEST = {"method": "enterprise", "workloads": ["4k"], "precondition": {"duration": "10min", "min_drive_writes": 0.01}}


@pytest.fixture
def run(tmp_path):
    """Its last row, that of the reads, is the only one that fails its gate."""
    levels = iter((1000, 1000, 10))
    gates = [{"metric": "iops", "min": 500}]
    return construct(tmp_path, Drive(level=lambda _: next(levels)), test=TEST, gates=gates).path


def change(path, edit):
    path.write_bytes(edit(path.read_bytes()))


def without_line(text, words):
    lines = text.splitlines(keepends=True)
    return b"".join(line for line in lines if line is not [one for one in lines if words in one][-1])


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: b"",
        lambda text: text[: len(text) // 2],
        lambda text: b"".join(text.splitlines(keepends=True)[:3]),
        lambda text: without_line(text, b'"point"'),
        lambda text: without_line(text, b'"interval"'),
    ],
    ids=["emptied", "cut in a line", "cut between lines", "without a point", "without an interval"],
)
def test_a_rebuild_from_a_damaged_journal_is_refused(run, capsys, damage):
    (journal,) = run.glob("raw/*/*/journal.jsonl")
    change(journal, damage)
    before = {path: path.read_bytes() for path in run.iterdir() if path.is_file()}
    assert cli.main(["tables", str(run)]) == 1
    assert str(journal) in capsys.readouterr().err
    assert {path: path.read_bytes() for path in run.iterdir() if path.is_file()} == before
    assert cli.main(["check", str(run)]) == 1


@pytest.mark.parametrize("has_raw", [True, False])
@pytest.mark.parametrize(
    "saving", [bytes.rstrip, lambda text: text.replace(b"\n", b"\r\n").rstrip()], ids=["LF", "CRLF"]
)
def test_a_table_without_its_final_newline_reads_whole(run, capsys, saving, has_raw):
    change(run / "averages.csv", saving)
    if not has_raw:
        shutil.rmtree(run / "raw")
    assert cli.main(["check", str(run)]) == 1
    assert "16T/16Q read: 10.0 IOPS" in capsys.readouterr().out


@pytest.mark.parametrize("table", ["averages", "points", "intervals", "telemetry"])
@pytest.mark.parametrize("cut", [lambda text: text[: text.rindex(b"\n", 0, -1) + 1], lambda text: text[:-40]])
def test_a_table_that_lacks_rows_is_damaged_until_it_is_rebuilt(run, capsys, table, cut):
    whole = (run / f"{table}.csv").read_bytes()
    change(run / f"{table}.csv", cut)
    assert cli.main(["check", str(run)]) == 2
    assert f"{table}.csv is damaged" in capsys.readouterr().err
    assert cli.main(["tables", str(run)]) == 0
    assert (run / f"{table}.csv").read_bytes() == whole


def test_a_table_that_lacks_rows_is_damaged_without_the_journals_too(run, capsys):
    shutil.rmtree(run / "raw")
    change(run / "averages.csv", lambda text: text[: text.rindex(b"\n", 0, -1) + 1])
    assert cli.main(["check", str(run)]) == 2
    assert "averages.csv is damaged" in capsys.readouterr().err
