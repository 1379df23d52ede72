"""A campaign as a whole."""

from __future__ import annotations

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from ..inputs.validation import Name, Some, Whole, refuse_repeats, unknown
from ..jobs.settings import JobSettings
from ..methods import METHODS
from ..methods.base import Method
from .formats import FormatItem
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


class Campaign(JobSettings):
    name: Name
    description: str = ""
    seed: Annotated[Whole, Field(ge=0)] | None = None
    formats: Some[FormatItem] = Field(default_factory=lambda: [FormatItem(name="stock")])
    workloads: list[Workload] = Field(default_factory=list)
    tests: Some[Annotated[SerializeAsAny[Method], BeforeValidator(_method)]]

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        refuse_repeats((item.name for item in self.formats), "formats: the name")
        refuse_repeats((item.name for item in self.workloads), "workloads: the name")
        for index, workload in enumerate(self.workloads):
            if workload.name in BUILT_IN:
                raise ValueError(f"workloads[{index}]: {workload.name!r} is a built-in workload; use another name")
        known = {"formats": [item.name for item in self.formats], "workloads": list(self.all_workloads())}
        for index, test in enumerate(self.tests):
            for key, names in (("formats", test.formats or []), ("workloads", test.workloads)):
                refuse_repeats(names, f"tests[{index}].{key}:")
                for name in names:
                    if name not in known[key]:
                        raise ValueError(f"tests[{index}].{key}: {unknown(key[:-1], name, known[key])}")
        return self

    def all_workloads(self) -> dict[str, Workload]:
        return {**BUILT_IN, **{workload.name: workload for workload in self.workloads}}

    def formats_of(self, test: Method) -> list[FormatItem]:
        by_name = {item.name: item for item in self.formats}
        return [by_name[name] for name in test.formats or by_name]

    def resolved(self) -> Campaign:
        """The same campaign, with each test carrying the job settings that it inherits."""
        return self.model_copy(update={"tests": [test.inheriting(self) for test in self.tests]})
