"""The JSON Schema of a campaign, for editors. It follows from the models, and takes what people may type."""

from __future__ import annotations

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from ..methods import METHODS
from .campaign import Campaign

Json = dict[str, Any]

_SCALAR: Json = {"type": ["string", "number", "boolean"]}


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


def text() -> str:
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
