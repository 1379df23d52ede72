"""What the charts plot: one series for each test, thinned where it is long."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from ..analysis import summary
from ..analysis.results import Results
from ..campaign.gates import FEWEST_DRIVES
from ..cautions import Code
from ..run.test_record import TestRecord
from .charts import Style, Theme
from .style import Publication

_MOST_BUCKETS = 400
_LEAST_SHARE_OF_AN_INTERVAL, _SHORTEST_INTERVAL_S = 0.1, 0.05
# The palette has seven colours.
FEWEST_IN_A_BAND = 8


@dataclass(frozen=True)
class Series:
    """One test as the charts show it.

    `look` numbers the device and format, so that they keep their colour in every chart. Repeats share it.
    `with_host` is the `context` with the name of its host, where that is needed to find the drive.
    """

    test: TestRecord
    context: str
    look: int
    with_host: str = ""

    @property
    def located(self) -> str:
        return self.with_host or self.context

    @cached_property
    def label(self) -> str:
        test = self.test
        flags = [*(["not steady"] if test.steady is False else []), *([test.outcome] if test.status != "ok" else [])]
        flags += ["faulty drive"] if Code.FAULTY_DRIVE in test.cautions and not test.faults else []
        return self.context + (f" ({', '.join(flags)})" if flags else "")

    @property
    def name(self) -> str:
        return self.label + self.test.which_repeat


def make_series(results: Results) -> list[Series]:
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
    named, has_many_hosts = {}, len({host for _, host in places.values()}) >= FEWEST_DRIVES
    for look, (key, test) in enumerate(tests.items()):
        run, host = places[key]
        system = f" ({systems[test.host]})" if len(set(systems.values())) > 1 else ""
        when = f", run {run}" if runs_of[host, systems[test.host], test.device, test.setup] > 1 else ""
        short, whole = (f"{test.device}{where}{system}, {test.setup}{when}" for where in ("", f" on {host}"))
        is_ambiguous = len(hosts_of[test.device, systems[test.host]]) > 1
        named[key] = (whole if is_ambiguous else short, look, whole if has_many_hosts else "")
    return [Series(test, *named[test.host, test.device, test.setup]) for test in manifest.tests]


def styled(results: Results, members: list[Series], publication: Publication) -> tuple[list[Series], Theme]:
    """Give the series their looks and published names. Many drives of one model in one setup share a band.

    A drive of a band is seen by itself only if something is wrong with it, so its name says where to find it.
    """
    firsts = {member.look: member for member in members}
    models = {(one.host, one.name): one.found.model for one in results.manifest.devices}
    fleets: dict[tuple[str, str, object], list[int]] = defaultdict(list)
    for look, one in firsts.items():
        if model := models[one.test.host, one.test.device]:
            fleets[model, one.test.setup, results.manifest.hosts[one.test.host].platform["os"]].append(look)
    has_two_systems = len({system for _, _, system in fleets}) > 1
    bands = {
        look: f"{len(own)} x {model}{f' ({str(system).capitalize()})' if has_two_systems else ''}, {setup}"
        for (model, setup, system), own in fleets.items()
        for look in own
        if len(own) >= FEWEST_IN_A_BAND
    }
    publication.check_series(dict.fromkeys([*bands.values(), *(one.context for one in firsts.values())]))
    numbers: dict[str, int] = {}
    styles = {}
    for look, one in firsts.items():
        name = bands.get(look, one.context)
        wanted = publication.series.get(name)
        band = ((wanted and wanted.name) or name) if look in bands else None
        styles[look] = Style(numbers.setdefault(name, len(numbers)), wanted.colour if wanted else None, band)
    names = {name: wanted.name for name, wanted in publication.series.items() if wanted.name}
    renamed = [
        replace(one, context=names[one.context], with_host="")
        if one.context in names
        else replace(one, context=one.located if one.look in bands else one.context)
        for one in members
    ]
    return renamed, Theme(styles, publication.width, publication.height, summary.is_large(results.manifest))


def without_slivers(intervals: pl.DataFrame) -> pl.DataFrame:
    """Leave out the intervals that are too short to tell a rate, such as the last few milliseconds of a step.

    Those are under a tenth of their step's usual length, or under 50 ms unless the others are about as short.
    """
    lengths = intervals["duration_s"]
    shortest, longest = lengths.min(), lengths.max()
    if not isinstance(shortest, float) or not isinstance(longest, float) or shortest >= longest / 2:
        return intervals
    length = pl.col("duration_s")
    is_a_remnant = length < _LEAST_SHARE_OF_AN_INTERVAL * length.median().over("step")
    return intervals.filter(~is_a_remnant & ((length >= _SHORTEST_INTERVAL_S) | (length >= length.median() / 2)))


def thinned(places: pl.Series, values: pl.Series) -> list[tuple[float, float | None]]:
    """Places and values. Of a long series, the highest and lowest of each stretch remain, and so every spike."""
    if len(values) > 2 * _MOST_BUCKETS:
        value, position = pl.col("value"), pl.int_range(pl.len())
        is_extreme = (
            (position == value.arg_max()) | (position == value.arg_min()) | (position == value.is_null().arg_max())
        )
        frame = pl.DataFrame({"place": places, "value": values})
        frame = frame.with_columns(bucket=position * _MOST_BUCKETS // pl.len()).filter(is_extreme.over("bucket"))
        places, values = frame["place"], frame["value"]
    return list(zip(places.to_list(), values.to_list(), strict=True))
