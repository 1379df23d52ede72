"""Variables that hold a token or a password, which no message may repeat."""

from __future__ import annotations

import difflib
import os
from typing import Any, ClassVar, Self

from pydantic import model_validator

from ...module_utils.schema.errors import LabError
from . import yaml_file
from .models import Schema, unknown, validate

# The key of the secret in each variable.
SECRETS = {"lab_influxdb": "token", "lab_share": "password"}
_LIKENESS = 0.75


class WithSecret(Schema):
    """The secret, in the field `SECRET`, is taken from the environment's `VARIABLE` where it is not given."""

    SECRET: ClassVar[str]
    VARIABLE: ClassVar[str]

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        """Refuse an unknown key, and take a missing secret from the environment.

        A missing space or a comma makes a key of a secret, so only a slip in a known key is shown.
        """
        if not isinstance(data, dict):
            return data
        for key in (key for key in data if key not in cls.model_fields):
            if str(key).isidentifier() and difflib.get_close_matches(str(key), cls.model_fields, cutoff=_LIKENESS):
                raise ValueError(unknown("key", key, cls.model_fields))
            raise ValueError(
                f"it has an unknown key, which is not shown because it may be part of the {cls.SECRET}; "
                f"choose from {', '.join(cls.model_fields)}"
            )
        given = os.environ.get(cls.VARIABLE)
        return {cls.SECRET: given, **data} if given else data

    @classmethod
    def parse(cls, value: object, source: str, root: str) -> Self:
        try:
            data = yaml_file.structured(value, source)
        except LabError:
            raise LabError(f"{source}: {root}: not valid YAML") from None
        return validate(cls, data, source, root)
