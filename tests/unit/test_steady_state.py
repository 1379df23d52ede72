import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.steady_state import first_steady


@pytest.mark.parametrize("unit", [1e-9, 1e-3, 1, 1e12])
@pytest.mark.parametrize(
    ("values", "steady", "spread", "drift"),
    [
        ([100, 103, 106, 109, 112], False, 0.113, 0.113),
        ([100, 125, 100, 125, 100], False, 0.227, 0),
        ([90, 110, 100, 110, 90], True, 0.2, 0),
        ([95, 97.5, 100, 102.5, 105], True, 0.1, 0.1),
    ],
)
def test_snia_limits_at_any_scale(values, steady, spread, drift, unit):
    verdict = first_steady([value * unit for value in values])
    assert verdict.steady is steady
    assert (verdict.range_excursion, verdict.slope_excursion) == pytest.approx((spread, drift), abs=0.0005)


# Series published in the test data of OPNFV StorPerf, with their mean, range and slope per sample.
@pytest.mark.parametrize(
    ("values", "mean", "spread", "slope", "steady"),
    [
        ([2978, 3006, 3021, 3041, 3063, 3072, 3076], 3036.714, 98, 16.714, True),
        (
            [78058.21, 76931.82, 235862.59, 292405.24, 259432.51, 267777.70, 319291.88],
            *(218537.14, 242360.06, 40320.10, False),
        ),
        ([273.5, 255, 255.75, 251, 246, 242.5, 236.75, 238.5, 242.75, 240.5], 248.225, 36.75, 3.1227, False),
    ],
)
def test_published_series(values, mean, spread, slope, steady):
    verdict = first_steady(values, window=len(values))
    assert verdict.steady is steady
    found = (verdict.average, verdict.range_excursion * mean, verdict.slope_excursion * mean)
    assert found == pytest.approx((mean, spread, slope * (len(values) - 1)), rel=1e-4)


def test_the_first_window_that_passes_else_the_last():
    passing = first_steady([400, 200, 100, 101, 99, 100, 102, 100, 900])
    assert (passing.steady, passing.window_start, passing.window_end) == (True, 3, 7)
    failing = first_steady([1, 2, 4, 8, 16, 32, 64])
    assert (failing.steady, failing.window_start, failing.window_end) == (False, 3, 7)


@pytest.mark.parametrize(
    ("values", "steady"), [([90, 290 / 3, 310 / 3, 110], True), ([89, 96, 104, 111], False), ([50, 150, 150, 50], True)]
)
def test_band_judges_the_fitted_line_alone(values, steady):
    verdict = first_steady(values, "band")
    assert (verdict.steady, verdict.window_end) == (steady, 4)


@pytest.mark.parametrize("values", [[], [5, 5, 5, 5], [0] * 9])
def test_too_few_values_or_no_io_is_not_steady(values):
    verdict = first_steady(values)
    assert (verdict.steady, verdict.range_excursion) == (False, None)


@pytest.mark.parametrize("bad", [float("nan"), float("inf"), None, "fast", True, -1, [1]])
def test_a_value_that_is_no_measurement_is_named(bad):
    with pytest.raises(LabError, match="value 6 is"):
        first_steady([1, 1, 1, 1, 1, bad])
