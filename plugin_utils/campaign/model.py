"""A campaign as a whole, with its formats, and its JSON Schema for editors."""

from __future__ import annotations

import json
import math
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator
from pydantic.json_schema import GenerateJsonSchema

from ...module_utils.schema.erasure import NONE
from ...module_utils.schema.layout import SMALLEST_CAPACITY, STOCK, Format
from ..fio.workloads import BUILT_IN, Workload
from ..methods import METHODS, RECORDED
from ..methods.base import Method
from ..methods.matrix import MATRIX
from ..methods.settings import CommonSettings
from ..validation import limits, units
from ..validation.models import Many, Name, Schema, Some, Whole, first_mistake, refuse_repeats, unknown
from ..validation.units import Seconds, Size
from .drivers import DriverItem
from .gates import Gate, is_meant_by

Json = dict[str, Any]

_SCALAR: Json = {"type": ["string", "number", "boolean"]}


def _capacity(value: object) -> int | str:
    if "%" in str(value):
        share = units.percent(value)
        if not 0 < share <= 200:
            raise ValueError(f"{value!r} must be over 0% and at most 200% of the factory capacity")
        return f"{share:.10g}%"
    size = units.size(value)
    if size < SMALLEST_CAPACITY:
        raise ValueError(f"{value!r} is under 1MiB; write a share such as 80%, or a size such as 80GB")
    return size


def _protection(value: object) -> object:
    """True is type 1."""
    words = {"true": 1, "yes": 1, "on": 1, "false": 0, "no": 0, "off": 0, **{str(kind): kind for kind in range(4)}}
    if str(value).strip().lower() not in words:
        raise ValueError("must be true, false, or the type of protection information: 1, 2 or 3")
    return words[str(value).strip().lower()]


class FormatItem(Schema):
    name: Name
    capacity: Annotated[int | str, BeforeValidator(_capacity)] | None = None
    overprovisioning: Annotated[units.Percent, Field(lt=100)] | None = None
    sector_size: Annotated[Literal[512, 4096], BeforeValidator(units.size)] | None = None
    protection: Annotated[int, BeforeValidator(_protection)] | None = None
    write_cache: bool | None = None
    power_state: Annotated[Whole, Field(ge=0, le=31)] | None = None
    preset: Name | None = None

    @model_validator(mode="before")
    @classmethod
    def _stock_by_name(cls, data: Any) -> Any:
        return {"name": data} if data == STOCK else data

    @model_validator(mode="after")
    def _one_capacity(self) -> Self:
        if self.capacity is not None and self.overprovisioning is not None:
            raise ValueError("give `capacity` or `overprovisioning`, not both")
        if self.name.lower() == STOCK and (self.capacity not in (None, "100%") or self.overprovisioning or self.preset):
            raise ValueError(f"the name {STOCK} means the factory capacity; give this format another")
        return self

    def wanted(self) -> Format:
        return Format(
            name=self.name,
            capacity_bytes=self.capacity if isinstance(self.capacity, int) else None,
            capacity_pct=units.percent(self.capacity) if isinstance(self.capacity, str) else None,
            overprovisioning_pct=self.overprovisioning,
            preset=self.preset,
            sector_size=self.sector_size,
            protection=self.protection,
            write_cache=self.write_cache,
            power_state=self.power_state,
        )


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


class Campaign(CommonSettings):
    """The `incumbent` is the device that the others would replace. It is measured only to be compared with."""

    name: Name
    description: str = ""
    seed: Annotated[Whole, Field(ge=0)] | None = None
    max_time: Annotated[Seconds, Field(ge=1, le=3650 * 86400)] | None = None
    max_written: Annotated[Size, Field(ge=2**20)] | None = None
    incumbent: Name | None = None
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
                "cannot go with a `filesystem`, since making one would undo the drive's state": test.filesystem,
                "cannot go with `require_purge`": test.require_purge,
                "cannot go with `verify`, which overwrites the saturated drive": test.verify,
            }
            if test.erase == NONE and (mistake := first_mistake(mistakes)):
                raise ValueError(f"tests[{index}]: `erase: none` {mistake}")
            others = {"a `volume`, which has its own": test.volume, "`together`": test.together}
            others["`interruptions`"] = getattr(test, "interruptions", None)
            if test.filesystem and (other := first_mistake(others)):
                raise ValueError(f"tests[{index}]: `filesystem` cannot go with {other}")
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

    def is_incumbent(self, host: str, device: str) -> bool:
        return is_meant_by(self.incumbent, host, device)

    def resolved(self) -> Campaign:
        """Return the same campaign, with each test and each gate carrying the settings that it inherits."""
        gates = [gate.model_copy(update={"incumbent": gate.incumbent or self.incumbent}) for gate in self.gates]
        return self.model_copy(update={"tests": [test.inheriting(self) for test in self.tests], "gates": gates})


# The JSON Schema of a campaign, for editors. It follows from the models, and takes what people may type.


class _AsTyped(GenerateJsonSchema):
    """A validator that runs first turns something looser into its type, and only `ssdlab validate` knows what."""

    def function_before_schema(self, schema: Any) -> Json:
        name, inner = schema["function"]["function"].__name__, self.generate_inner(schema["schema"])
        if name == "_known_keys":
            return {**inner, "additionalProperties": False}
        if name == "_listed":
            return {"anyOf": [inner, inner["items"]]}
        if name == "_method":
            return {"anyOf": [self._method(*pair) for pair in METHODS.items()]}
        if name == "_options":
            return {"type": "object"}
        return {"anyOf": [inner, _SCALAR]}

    def _method(self, name: str, model: Any) -> Json:
        either_case = "".join(f"[{letter}{letter.upper()}]" if letter.isalpha() else letter for letter in name)
        named = {"anyOf": [{"const": name}, {"type": "string", "pattern": f"^{either_case}$"}]}
        return {"allOf": [{"properties": {"method": named}}, self.generate_inner(model.__pydantic_core_schema__)]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> Json:
        """Defaults are stored in other units than people type."""
        return self.generate_inner(schema["schema"])


def json_schema_text() -> str:
    schema = Campaign.model_json_schema(schema_generator=_AsTyped)
    whole = {"$schema": _AsTyped.schema_dialect, **schema, "title": "An ssdlab campaign", "required": ["tests"]}
    return json.dumps(_without_notes(whole), separators=(",", ":"))


def _without_notes(node: Any) -> Any:
    """Remove the descriptions from a schema. The models' descriptions are for those who work on ssdlab."""
    if isinstance(node, dict):
        return {
            key: _without_notes(item)
            for key, item in node.items()
            if not (key == "description" and isinstance(item, str))
        }
    return list(map(_without_notes, node)) if isinstance(node, list) else node
