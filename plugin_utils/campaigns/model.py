"""A campaign as a whole."""

from __future__ import annotations

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from ..inputs.drivers import DriverItem
from ..inputs.validation import Name, Some, Whole, refuse_repeats, unknown
from ..methods import METHODS
from ..methods.base import Method
from .formats import FormatItem
from .settings import Settings
from .workloads import BUILT_IN, Workload


def _method(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    if "method" not in data:
        raise ValueError(f"`method` is required; choose from {', '.join(METHODS)}")
    name = str(data["method"]).strip().lower()
    if name not in METHODS:
        raise ValueError(unknown("method", data["method"], METHODS))
    return METHODS[name].model_validate({**data, "method": name})


def _check_selection(names: list[str] | None, known: list[str], key: str) -> None:
    refuse_repeats(names or [], f"{key}:")
    for name in names or []:
        if name not in known:
            kind = key.rpartition(".")[2].removesuffix("s")
            raise ValueError(f"{key}: {unknown(kind, name, known, '' if known else 'the campaign lists none')}")


class Campaign(Settings):
    name: Name
    description: str = ""
    seed: Annotated[Whole, Field(ge=0)] | None = None
    formats: Some[FormatItem] = Field(default_factory=lambda: [FormatItem(name="stock")])
    drivers: list[DriverItem] = Field(default_factory=list)
    workloads: list[Workload] = Field(default_factory=list)
    tests: Some[Annotated[SerializeAsAny[Method], BeforeValidator(_method)]]

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        refuse_repeats((item.name for item in self.formats), "formats: the name")
        refuse_repeats((item.name for item in self.workloads), "workloads: the name")
        if any(driver.name is None for driver in self.drivers):
            raise ValueError("drivers: each needs a `name`, its label in the results")
        refuse_repeats((item.name for item in self.drivers), "drivers: the name")
        for index, workload in enumerate(self.workloads):
            if workload.name in BUILT_IN:
                raise ValueError(f"workloads[{index}]: {workload.name!r} is a built-in workload; use another name")
        for index, test in enumerate(self.tests):
            _check_selection(test.formats, [item.name for item in self.formats], f"tests[{index}].formats")
            _check_selection(test.named_workloads(), list(self.all_workloads()), f"tests[{index}].workloads")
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

    def all_workloads(self) -> dict[str, Workload]:
        return {**BUILT_IN, **{workload.name: workload for workload in self.workloads}}

    def formats_of(self, test: Method) -> list[FormatItem]:
        by_name = {item.name: item for item in self.formats}
        return [by_name[name] for name in test.formats or by_name]

    def drivers_of(self, test: Method) -> list[DriverItem]:
        return [driver for driver in self.drivers if test.drivers is None or driver.name in test.drivers]

    def resolved(self) -> Campaign:
        """The same campaign, with each test carrying the settings that it inherits."""
        return self.model_copy(update={"tests": [test.inheriting(self) for test in self.tests]})
