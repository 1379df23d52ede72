"""What the charts plot: one series for each test, thinned where it is long."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass

import polars as pl

from ..analysis.results import Results
from ..runs.test_record import TestRecord

_MOST_BUCKETS = 400


@dataclass(frozen=True)
class Series:
    """One test as the charts show it.

    `look` numbers the device and format, so that they keep their colour in every chart. Repeats share it.
    """

    test: TestRecord
    subject: str
    look: int

    @property
    def label(self) -> str:
        test = self.test
        flags = [*(["not steady"] if test.steady is False else []), *([test.status] if test.status != "ok" else [])]
        return self.subject + (f" ({', '.join(flags)})" if flags else "")

    @property
    def name(self) -> str:
        return self.label + self.test.which_repeat


def of_tests(results: Results) -> list[Series]:
    """Return the series that the tests are drawn as.

    A name has only what is needed to tell its series from the others.
    """
    manifest = results.manifest
    tests = {(test.host, test.device, test.setup): test for test in manifest.tests}
    places = {key: results.merger.place_of(test) for key, test in tests.items()}
    systems = {name: str(host.platform["os"] or "unknown system").capitalize() for name, host in manifest.hosts.items()}
    runs_of = Counter((places[key][1], systems[key[0]], *key[1:]) for key in tests)
    hosts_of = defaultdict(set)
    for key, test in tests.items():
        hosts_of[test.device, systems[test.host]].add(places[key][1])
    named = {}
    for look, (key, test) in enumerate(tests.items()):
        run, host = places[key]
        where = f" on {host}" if len(hosts_of[test.device, systems[test.host]]) > 1 else ""
        where += f" ({systems[test.host]})" if len(set(systems.values())) > 1 else ""
        when = f", run {run}" if runs_of[host, systems[test.host], test.device, test.setup] > 1 else ""
        named[key] = (f"{test.device}{where}, {test.setup}{when}", look)
    return [Series(test, *named[test.host, test.device, test.setup]) for test in manifest.tests]


def thinned(frame: pl.DataFrame, column: str, across: str) -> list[tuple[float, float | None]]:
    """Places and values. Of a long series, the highest and lowest of each stretch remain, and so every spike."""
    frame = frame.select(across, column)
    if frame.height > 2 * _MOST_BUCKETS:
        value, position = pl.col(column), pl.int_range(pl.len())
        is_extreme = (
            (position == value.arg_max()) | (position == value.arg_min()) | (position == value.is_null().arg_max())
        )
        frame = frame.with_columns(bucket=position * _MOST_BUCKETS // pl.len()).filter(is_extreme.over("bucket"))
    return frame.select(across, column).rows()
