"""A campaign as a whole."""

from __future__ import annotations

import math
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from ...module_utils.schema.erasure import NONE
from ..jobs.workloads import BUILT_IN, Workload
from ..methods import METHODS, RECORDED
from ..methods.base import Method
from ..methods.matrix import MATRIX
from ..methods.settings import Settings
from ..validation import limits
from ..validation.models import Many, Name, Some, Whole, first_mistake, refuse_repeats, unknown
from ..validation.units import Seconds, Size
from .drivers import DriverItem
from .formats import FormatItem
from .gates import Gate


def _method(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    if "method" not in data:
        raise ValueError(f"`method` is required; choose from {', '.join(METHODS)}")
    name = str(data["method"]).strip().lower()
    if name not in RECORDED:
        raise ValueError(unknown("method", data["method"], METHODS))
    named = {"workloads": _built_in(data["workloads"])} if "workloads" in data else {}
    return RECORDED[name].model_validate({**data, **named, "method": name})


def _built_in(names: Any) -> Any:
    """`4K` is `4k`. No workload of the user's own can have such a name."""
    if isinstance(names, list):
        return list(map(_built_in, names))
    return names.strip().lower() if isinstance(names, str) and names.strip().lower() in BUILT_IN else names


def _check_selection(names: list[str] | None, known: list[str], key: str) -> None:
    refuse_repeats(names or [], f"{key}:")
    for name in names or []:
        if name not in known:
            kind = key.rpartition(".")[2].removesuffix("s")
            raise ValueError(f"{key}: {unknown(kind, name, known, '' if known else 'the campaign lists none')}")


def _refuse_jobs_for_matrix(workloads: list[Workload], index: int) -> None:
    for workload in workloads:
        if keys := workload.keys_for_matrix:
            raise ValueError(
                f"tests[{index}]: the workload {workload.name!r} has `{keys[0]}`, so it needs `method: matrix`"
            )


class Campaign(Settings):
    name: Name
    description: str = ""
    seed: Annotated[Whole, Field(ge=0)] | None = None
    max_time: Annotated[Seconds, Field(ge=1, le=3650 * 86400)] | None = None
    max_written: Annotated[Size, Field(ge=2**20)] | None = None
    gates: Many[Gate] = Field(default_factory=list)
    formats: Some[FormatItem] = Field(default_factory=lambda: [FormatItem(name="stock")])
    drivers: Many[DriverItem] = Field(default_factory=list)
    workloads: Many[Workload] = Field(default_factory=list)
    tests: Some[Annotated[SerializeAsAny[Method], BeforeValidator(_method)]]

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        refuse_repeats((item.name for item in self.formats), "formats: the name")
        refuse_repeats((item.name for item in self.workloads), "workloads: the name")
        if any(driver.name is None for driver in self.drivers):
            raise ValueError("drivers: each needs a `name`, its label in the results")
        refuse_repeats((item.name for item in self.drivers), "drivers: the name")
        for index, workload in enumerate(self.workloads):
            if workload.name.lower() in BUILT_IN:
                raise ValueError(f"workloads[{index}]: {workload.name!r} is a built-in workload; use another name")
        for index, test in enumerate(self.tests):
            _check_selection(test.formats, [item.name for item in self.formats], f"tests[{index}].formats")
            _check_selection(test.named_workloads(), list(self.all_workloads()), f"tests[{index}].workloads")
            if test.method != MATRIX:
                _refuse_jobs_for_matrix([self.all_workloads()[name] for name in test.named_workloads()], index)
            _check_selection(test.drivers, [str(item.name) for item in self.drivers], f"tests[{index}].drivers")
        return self

    @model_validator(mode="after")
    def _volumes_are_distinct(self) -> Self:
        first: dict[str, object] = {}
        for index, test in enumerate(self.tests):
            shape = (test.volume, test.devices, test.driven_from(), getattr(test, "generators", None))
            if test.volume and first.setdefault(test.volume.name, shape) != shape:
                raise ValueError(
                    f"tests[{index}].volume: another volume is named {test.volume.name!r}; give this one a `name`"
                )
        return self

    @model_validator(mode="after")
    def _can_be_done(self) -> Self:
        if (count := self.tests_of_a_device()) > limits.TESTS_OF_A_DEVICE:
            raise ValueError(f"it has {count:,} tests for each device, and the limit is {limits.TESTS_OF_A_DEVICE:,}")
        for index, test in enumerate(self.resolved().tests):
            mistakes = {
                "is for the methods enterprise and matrix, on single drives": test.method not in ("enterprise", MATRIX)
                or test.volume,
                "cannot go with `require_purge`": test.require_purge,
                "cannot go with `verify`, which overwrites the saturated drive": test.verify,
            }
            if test.erase == NONE and (mistake := first_mistake(mistakes)):
                raise ValueError(f"tests[{index}]: `erase: none` {mistake}")
        return self

    def tests_of_a_device(self) -> int:
        ways = (
            (
                len(self.formats_of(test)),
                len(self.drivers_of(test)) or 1,
                len(test.cases()),
                len(test.driven_from()) or 1,
                test.repeats,
            )
            for test in self.resolved().tests
        )
        return sum(map(math.prod, ways))

    def all_workloads(self) -> dict[str, Workload]:
        return {**BUILT_IN, **{workload.name: workload for workload in self.workloads}}

    def formats_of(self, test: Method) -> list[FormatItem]:
        by_name = {item.name: item for item in self.formats}
        return [by_name[name] for name in test.formats or by_name]

    def drivers_of(self, test: Method) -> list[DriverItem]:
        return [driver for driver in self.drivers if test.drivers is None or driver.name in test.drivers]

    def resolved(self) -> Campaign:
        """Return the same campaign, with each test carrying the settings that it inherits."""
        return self.model_copy(update={"tests": [test.inheriting(self) for test in self.tests]})
