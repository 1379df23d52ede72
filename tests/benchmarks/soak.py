"""The report of the campaign `soak`, on a constructed journal of 72 h with one outage of 4 s."""

import math

from benchmarks import Figure, alternately, fresh, ratio
from benchmarks.report import build
from support import constructed, shipped

HOUR, OUTAGE_S = 3600, 4


def construct(home, seconds, **more):
    """The outage is two thirds of the way through."""
    drive = constructed.Drive(
        interval_s=1,
        outage=range(seconds * 2 // 3, seconds * 2 // 3 + OUTAGE_S),
        step_noise=0.03,
        sample=lambda minute: {"temperature_c": round(52 + 3 * math.sin(minute / 229)), "power_w": 14 + minute % 7 / 9},
        **more,
    )
    tests, rest = shipped.campaign("soak", step=seconds, precondition={"min_drive_writes": 1})
    del rest["description"]
    return constructed.construct(home, drive, test=tests, **rest)


def count_outages_drawn(run):
    """Return the number of charts of speed that go down to 0."""
    charts = (chart for chart in constructed.contents(run).charts if chart.headings[2] == "IOPS")
    return sum(0 in row["y"] for chart in charts for row in chart.rows)


def measure(home, repeats):
    whole, tenth = construct(fresh(home), 72 * HOUR), construct(fresh(home), 72 * HOUR // 10)
    runs = alternately(repeats, lambda: build(whole.path), lambda: build(tenth.path))
    limits = [("time", "s", 20), ("memory", "MB", 1000), ("file", "MB", 15), ("first chart", "s", 1)]
    for index, (name, unit, limit) in enumerate(limits):
        values, baseline = ([one[index] for one in each] for each in runs)
        holds = max(values) < limit and ratio(values, baseline) <= 10
        yield Figure(f"Report of a 72 h soak: {name}", unit, values, "A tenth", baseline, f"{limit:,} {unit}", holds)
    count = count_outages_drawn(whole)
    yield Figure("Its outage of 4 s is drawn in", "charts", [count], target="1 or more", holds=count > 0)
