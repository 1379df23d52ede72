"""What it costs to make a test's rows from its journal."""

import tracemalloc
from collections import Counter
from dataclasses import replace

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.runner.journal import line_of
from ansible_collections.ssd.lab.plugins.module_utils.schema.events import Interval
from ansible_collections.ssd.lab.plugins.plugin_utils.results import recording, rows
from ansible_collections.ssd.lab.plugins.plugin_utils.run import journals
from support import read_table
from support.constructed import Drive, construct


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The average of write saturation comes from its intervals, so two tables need those."""
    return construct(tmp_path_factory.mktemp("rows"), Drive(), test=[{"method": "snia-wsat", "max_duration": "3h"}])


def test_concluding_a_test_opens_its_journal_twice(run, monkeypatch):
    opened, open_path = Counter(), type(run.path).open

    def counting(path, *arguments, **options):
        opened[path.name] += 1
        return open_path(path, *arguments, **options)

    monkeypatch.setattr(type(run.path), "open", counting)
    recording.conclude(run, run.manifest().tests[0].id)
    assert opened["journal.jsonl"] == 2
    assert read_table(run.path, "averages")[0]["window_end"]


def test_the_intervals_of_a_long_step_take_no_memory(run, monkeypatch):
    monkeypatch.setattr(rows, "_MOST_HELD_BYTES", 2**12)
    manifest = run.manifest()
    events = list(journals.read(run.raw(manifest.tests[0])))
    at = next(place for place, event in enumerate(events) if isinstance(event, Interval))
    longer = manifest.tests[0].model_copy(update={"attempt": 2})
    run.raw(longer).mkdir()

    def peak_bytes(count):
        more = [replace(events[at], elapsed_s=float(number)) for number in range(count)]
        (run.raw(longer) / "journal.jsonl").write_text("".join(map(line_of, [*events[:at], *more, *events[at:]])))
        tracemalloc.start()
        try:
            assert sum(1 for _ in rows.read_rows(run, manifest, longer, "intervals")) > count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak_bytes(100) * 1.2 > peak_bytes(400)
