"""What must hold for every rule, on any series."""

import itertools
import math

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.steady_state import first_saturated, first_steady

settings.register_profile(
    "repeatable", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("repeatable")

WINDOWS = {"snia": 5, "band": 4, "saturated": 5}
pytestmark = pytest.mark.parametrize("rule", WINDOWS)

anything = st.integers(0, 10**7)
# Close together, so that both verdicts and the limits themselves come up.
series = st.one_of(*(st.lists(st.integers(low, 110), min_size=4, max_size=40) for low in (0, 85, 105)))
steps = st.lists(st.floats(0.05, 2), min_size=1, max_size=5)


def judge(rule, values, steps):
    written = list(itertools.islice(itertools.accumulate(itertools.cycle(steps)), len(values)))
    return first_saturated(values, written) if rule == "saturated" else first_steady(values, rule)


def test_no_verdict_changes_with_the_unit(rule):
    seen = set()

    @settings(max_examples=300)
    @given(series, steps, st.floats(1e-200, 1e200))
    def check(values, steps, unit):
        plain, scaled = judge(rule, values, steps), judge(rule, [value * unit for value in values], steps)
        for name in ("steady", "window_start", "window_end", "range_excursion", "slope_excursion"):
            assert getattr(scaled, name) == pytest.approx(getattr(plain, name), abs=1e-9)
        assert (scaled.average or 0) / unit == pytest.approx(plain.average or 0)
        seen.add(plain.steady)

    check()
    assert seen == {True, False}


@given(anything, st.integers(0, 4), st.floats(0.05, 100))
def test_too_few_values_are_not_steady(rule, value, count, step):
    assert not judge(rule, [value] * min(count, WINDOWS[rule] - 1), [step]).steady


@given(st.integers(0, 100), steps)
def test_all_zeros_are_not_steady(rule, count, steps):
    assert not judge(rule, [0] * count, steps).steady


@given(st.integers(1, 10**7), steps)
def test_a_level_series_is_steady(rule, value, steps):
    verdict = judge(rule, [value] * 100, steps)
    assert (verdict.steady, verdict.average) == (True, pytest.approx(value))


@given(series, st.integers(0, 40), st.sampled_from([math.nan, math.inf, -math.inf, "nan", "1e999", None, "", 10**400]))
def test_a_value_that_is_not_a_finite_number_is_named(rule, values, place, bad):
    place = min(place, len(values))
    with pytest.raises(LabError, match=rf"^value {place + 1} is .*must be a finite number"):
        judge(rule, [*values[:place], bad, *values[place:]], [1])
