"""A campaign's `gates`: what its results must meet."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ..cautions import Code
from ..fio.workloads import TOTAL, Rate
from ..validation.models import Name, Schema, Some, Whole, unknown
from ..validation.units import Percent, Size
from . import figures

SELECTORS = ("host", "device", "format", "driver", "origin", "method", "workload", "phase", "job", "rate")
LOADS = ("threads", "queue_depth", "block_size", "read_pct")
FEWEST_DRIVES = 3
# It selects the loads that have no rate.
PEAK = "peak"
_OF_LOADS = ("phase", "job", "rate", *LOADS)
_KINDS = ("min", "max", "of_claimed", "steady", "regression", "outlier")

Share = Annotated[Percent, Field(le=1000)]


def _code(value: object) -> str:
    """Read a caution's code, which may also be typed with spaces or hyphens."""
    if (code := str(value).strip().lower().replace(" ", "_").replace("-", "_")) not in list(Code):
        raise ValueError(unknown("caution", value, [one.value for one in Code], "docs/lists.md has their codes"))
    return code


def _rate(value: object) -> str:
    return PEAK if str(value).strip().lower() == PEAK else str(Rate.parse(value))


def is_meant_by(name: str | None, host: str, device: str) -> bool:
    """Tell whether a user means a device by this name, which may have the host and a slash before it."""
    return name is not None and name.strip().lower() in (device.lower(), f"{host}/{device}".lower())


class Gate(Schema):
    """A condition that a run's results must meet.

    `min` and `max` stay as they were typed, since their unit depends on the metric. `against` names a device of the
    same run, which takes the place of the baseline. `accept` has the cautions that the gate passes over. It leaves
    out the campaign's `incumbent`, unless it selects that by name.
    """

    name: Name | None = None
    metric: Some[Annotated[str, BeforeValidator(figures.name_in_gate)]] | None = None
    min: Annotated[str, BeforeValidator(str)] | None = None
    max: Annotated[str, BeforeValidator(str)] | None = None
    per_tb: bool = False
    of_claimed: Share | None = None
    steady: Literal[True] | None = None
    regression: Share | None = None
    outlier: Share | None = None
    against: Name | None = None
    incumbent: Name | None = None
    accept: Some[Annotated[Code, BeforeValidator(_code)]] | None = None

    host: Some[Name] | None = None
    device: Some[Name] | None = None
    format: Some[Name] | None = None
    driver: Some[Name] | None = None
    origin: Some[Name] | None = None
    method: Some[Name] | None = None
    workload: Some[Name] | None = None
    phase: Some[Name] | None = None
    job: Some[Name] | None = None
    rate: Some[Annotated[str, BeforeValidator(_rate)]] | None = None
    threads: Some[Whole] | None = None
    queue_depth: Some[Whole] | None = None
    block_size: Some[Size] | None = None
    read_pct: Some[Percent] | None = None

    @model_validator(mode="after")
    def _is_one_check(self) -> Self:
        kinds = {"limit" if kind in ("min", "max") else kind for kind in _KINDS if getattr(self, kind) is not None}
        if len(kinds) != 1:
            raise ValueError("give one of `min` and `max`, `of_claimed`, `steady`, `regression` and `outlier`")
        if kinds == {"limit"}:
            if len(self.metrics) != 1:
                raise ValueError("`min` and `max` need one `metric`, such as iops, bandwidth or p99")
            for limit in filter(None, (self.min, self.max)):
                figures.amount(self.metrics[0], limit)
            if "" in (self.min, self.max):
                raise ValueError("`min` and `max` must not be empty")
        if self.per_tb and (kinds != {"limit"} or not figures.is_rate(self.metrics[0])):
            raise ValueError("`per_tb` scales the `min` and `max` of iops or bandwidth")
        if self.against and self.regression is None:
            raise ValueError("`against` needs `regression`, which says how much worse than that device a drive may be")
        if self.steady and self.metric:
            raise ValueError("`steady` takes no `metric`")
        if self.of_claimed is not None and set(self.metrics) - {"iops", "bandwidth", "mean"}:
            raise ValueError("`of_claimed` is for iops, bandwidth and mean, which datasheets give")
        return self

    @model_validator(mode="after")
    def _fits_a_whole_test(self) -> Self:
        if self.is_about_tests and self.min is None and self.max is None:
            raise ValueError(f"{' and '.join(self.metrics)} can only have a `min` or a `max`")
        if self.is_about_tests and (key := next((key for key in _OF_LOADS if getattr(self, key)), None)):
            raise ValueError(f"{self.metrics[0]} belongs to a whole test, so the gate cannot select by `{key}`")
        return self

    @property
    def metrics(self) -> list[str]:
        return self.metric or (["iops", "bandwidth", "mean"] if self.of_claimed is not None else ["iops"])

    @property
    def is_about_tests(self) -> bool:
        return any(metric in figures.OF_TESTS for metric in self.metrics)

    @property
    def needs_baseline(self) -> bool:
        return self.regression is not None and not self.against

    @property
    def is_against_incumbent(self) -> bool:
        return bool(self.against and self.incumbent and self.against.lower() == self.incumbent.lower())

    def is_incumbent(self, host: str, device: str) -> bool:
        return is_meant_by(self.incumbent, host, device)

    def selects(self, selectors: Mapping[str, object]) -> bool:
        """Tell whether the gate applies to a result. A planned one lacks the selectors that are not known yet.

        The result of one job among several counts only for a gate that names it.
        """
        if not self.job and selectors.get("job") not in (None, TOTAL):
            return False
        place = (str(selectors["host"]), str(selectors["device"])) if "device" in selectors else None
        if place and not self.device and self.is_incumbent(*place):
            return False
        if "rate" in selectors and self.rate:
            selectors = {**selectors, "rate": selectors["rate"] or PEAK}
        wanted = {key: values for key in (*SELECTORS, *LOADS) if key in selectors and (values := getattr(self, key))}
        return all(
            selectors[key] in values
            if key in LOADS
            else str(selectors[key]).lower() in (str(one).lower() for one in values)
            for key, values in wanted.items()
        )

    @property
    def title(self) -> str:
        what = " and ".join(self.metrics)
        limits = " and ".join(
            f"at {side} {value}" for side, value in (("least", self.min), ("most", self.max)) if value
        )
        checks = (
            limits and f"{what} {limits}" + (" for each TB" if self.per_tb else ""),
            self.of_claimed is not None
            and f"{self.of_claimed:g}% of the claimed {' and '.join(self.metric or ['figures'])}",
            self.steady and "steady state",
            self.regression is not None and f"{what} within {self.regression:g}% of {self.against or 'the baseline'}",
            self.outlier is not None and f"{what} within {self.outlier:g}% of the model's other drives",
        )
        chosen = ((key, getattr(self, key)) for key in (*SELECTORS, *LOADS))
        where = ", ".join(
            f"{key} {' or '.join(f'{one:g}' if isinstance(one, float) else str(one) for one in values)}"
            for key, values in chosen
            if values
        )
        check = next(text for text in checks if isinstance(text, str) and text)
        return self.name or (f"{check} ({where})" if where else check)
