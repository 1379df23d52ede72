"""The base of every user-facing schema, and turning its errors into plain messages."""

from __future__ import annotations

import difflib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError, model_validator
from pydantic_core import ErrorDetails

from ...module_utils.schema.errors import LabError
from . import yaml_file

T = TypeVar("T")

_LONGEST_NAME = 100
_PLAIN_WORDS = {
    "missing": "is required",
    "too_short": "must not be empty",
    "string_type": "must be text; put it in quotes",
    "model_type": "must be a mapping of keys to values",
    "dict_type": "must be a mapping of keys to values",
}
_SWEPT_AS = {
    **{key: f"{key}s" for key in ("block_size", "read_pct", "queue_depth", "rate", "workload")},
    **{key: key for key in ("threads", "access")},
}
_LEAST_LIKENESS = 0.75
_INSTEAD_OF_FIOS = {
    "iodepth": ("queue_depths", "queue_depth"),
    "numjobs": ("threads",),
    **dict.fromkeys(("bs", "blocksize", "bssplit"), ("block_sizes", "block_size")),
    **dict.fromkeys(("rw", "readwrite"), ("access", "read_pcts", "read_pct")),
    **dict.fromkeys(("rwmixread", "rwmixwrite"), ("read_pcts", "read_pct")),
    "rate_iops": ("rates", "rate"),
    "runtime": ("step", "duration"),
    "ramp_time": ("ramp",),
    "ioengine": ("engine",),
}
# The keys whose mappings' values go into job files.
_FOR_FIO = ("fio_options", "variables")

# The key of the secret in each variable.
SECRETS = {"lab_influxdb": "token", "lab_share": "password"}
_LIKENESS = 0.75

# The tags of a key that can be given in two forms. Messages leave them out of its path.
AS_A_MAPPING, AS_ONE_VALUE = "as a mapping", "as one value"


class Schema(BaseModel):
    model_config = ConfigDict(frozen=True, hide_input_in_errors=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            for key in data:
                if key not in cls.model_fields:
                    raise ValueError(_for_fios_key(key, cls.model_fields) or unknown("key", key, cls.model_fields))
                if (
                    key in _SWEPT_AS
                    and isinstance(data[key], list)
                    and not _takes_a_list(cls.model_fields[key].annotation)
                ):
                    raise ValueError(
                        f"`{key}` takes one value here; to measure several, list them as `{_SWEPT_AS[key]}` "
                        "in a test with `method: matrix`"
                    )
            return {key: _for_fio(key, value) if key in _FOR_FIO else value for key, value in data.items()}
        return data


def _for_fio(key: str, values: object) -> object:
    """Give fio each number as it was typed, as a job file would. fio reads both 1_000 and 1e3 as 1, without a word."""
    if not isinstance(values, dict):
        return values
    for name, value in values.items():
        if isinstance(value, yaml_file.Spelt) and not re.fullmatch(r"[-+]?([0-9.]+|0x[0-9a-fA-F]+)", value.spelling):
            raise ValueError(
                f"{key}.{name}: fio does not read {value.spelling} as YAML does; "
                "write a number in plain digits, or put text in quotes"
            )
    return {yaml_file.spelling(name): yaml_file.spelling(value) for name, value in values.items()}


def _for_fios_key(key: object, known: Iterable[str]) -> str | None:
    """Name the key to use in place of one of fio's, or return None for any other."""
    if (choices := _INSTEAD_OF_FIOS.get(str(key).lower())) is None:
        return None
    here = [f"`{choice}`" for choice in choices if choice in known]
    advice = " and ".join(here) or f"`{choices[0]}` in a test with `method: matrix`"
    return f"`{key}` is fio's name; use {advice}"


def _takes_a_list(annotation: object) -> bool:
    return get_origin(annotation) is list or any(map(_takes_a_list, get_args(annotation)))


def first_mistake(mistakes: Mapping[str, object]) -> str | None:
    """Return the first of these messages whose condition holds."""
    return next((message for message, is_made in mistakes.items() if is_made), None)


def unknown(kind: str, word: object, known: Iterable[str], otherwise: str = "") -> str:
    """Say that a word is unknown, and suggest another only if this one looks like a slip for it.

    A name with other digits, such as rig3 for rig1, is no slip but another thing.
    """
    choices, digits = list(known), re.findall(r"\d+", str(word))
    alike = [choice for choice in choices if not digits or re.findall(r"\d+", choice) == digits]
    nearest = difflib.get_close_matches(str(word).lower(), alike, n=1, cutoff=_LEAST_LIKENESS)
    hint = f"did you mean {nearest[0]!r}?" if nearest else otherwise or f"choose from {', '.join(choices)}"
    return f"unknown {kind} {word!r}; {hint}"


def refuse_repeats(values: Iterable[object], what: str) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise ValueError(f"{what} {value!r} is listed more than once")


def validate(kind: type[T], data: object, source: str, root: str = "") -> T:
    """`source` names the file or host that the data came from, and `root` the variable."""
    data = yaml_file.structured(data, f"{source}: {root}") if root.startswith("lab_") else data
    try:
        return TypeAdapter(kind).validate_python(data)
    except ValidationError as error:
        # A default that follows an invalid key is no second mistake.
        mistakes = [details for details in error.errors() if details["type"] != "default_factory_not_called"]
        raise LabError("\n".join(f"{source}: {_problem(details, root)}" for details in mistakes)) from None


def _problem(details: ErrorDetails, root: str) -> str:
    parts = (part for part in details["loc"] if part not in (AS_A_MAPPING, AS_ONE_VALUE, "[key]"))
    path = root + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts)
    message = _PLAIN_WORDS.get(details["type"], details["msg"])
    message = message.removeprefix("Value error, ").replace("Input should", "must")
    return f"{path.lstrip('.')}: {message}" if path else message


def is_one_line(text: str) -> bool:
    """Free of control characters and line breaks. Unlike `isprintable`, it lets the joiners of some scripts pass."""
    return text.isprintable() or not any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in text)


def _name(value: object) -> str:
    name = yaml_file.scalar_text(value).strip()
    # InfluxDB's line protocol cannot carry a line break, or a backslash at the end of a tag.
    if not 0 < len(name) <= _LONGEST_NAME or not is_one_line(name) or name.endswith("\\"):
        raise ValueError(f"a name must be one line of 1 to {_LONGEST_NAME} characters, not ending in a backslash")
    return name


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"YAML does not read {yaml_file.spelling(value)} as text; put it in quotes")
    if not value.strip():
        raise ValueError("must not be empty")
    return value.strip()


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a whole number")
    return value


Name = Annotated[str, BeforeValidator(_name)]
# A serial or a version, which YAML must not have taken for a number.
Text = Annotated[str, BeforeValidator(_text)]
Whole = Annotated[int, BeforeValidator(_not_a_flag)]
# A list with at least one item; a single value will do.
Some = Annotated[list[T], Field(min_length=1), BeforeValidator(_listed)]
# The same, and it may be empty.
Many = Annotated[list[T], BeforeValidator(_listed)]


def find_file(kind: str, name_or_path: str, shipped: Path, suffix: str = ".yml", folder: Path = Path()) -> Path:
    """Return the file that a name or a path stands for.

    A name is looked for in the user's own folder of that kind, such as ./campaigns, and then in ssdlab's.

    A path starts from `folder`.
    """
    given = folder / Path(name_or_path).expanduser()
    named = [place / f"{name_or_path}{suffix}" for place in (Path(shipped.name), shipped)]
    for path in (given, *named):
        if path.is_file():
            return path
    if given.suffix or len(Path(name_or_path).parts) > 1:
        raise LabError(f"the file {given.absolute()} does not exist")
    known = sorted({path.name.removesuffix(suffix) for one in named for path in one.parent.glob(f"*{suffix}")})
    raise LabError(unknown(kind, name_or_path, known))


class WithSecret(Schema):
    """The secret, in the field `SECRET`, is taken from the environment's `VARIABLE` where it is not given."""

    SECRET: ClassVar[str]
    VARIABLE: ClassVar[str]

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        """Refuse an unknown key, and take a missing secret from the environment."""
        if not isinstance(data, dict):
            return data
        refuse_unknown_keys_unseen(data, cls.model_fields, f"the {cls.SECRET}")
        given = os.environ.get(cls.VARIABLE)
        return {cls.SECRET: given, **data} if given else data

    @classmethod
    def parse(cls, value: object, source: str, root: str) -> Self:
        return validate_unseen(cls, value, source, root)


def refuse_unknown_keys_unseen(data: object, known: Collection[str], secret: str) -> None:
    """A missing space or a comma makes a key of a secret, so only a slip in a known key is shown."""
    for key in (key for key in data if key not in known) if isinstance(data, dict) else ():
        if str(key).isidentifier() and difflib.get_close_matches(str(key), known, cutoff=_LIKENESS):
            raise ValueError(unknown("key", key, known))
        raise ValueError(
            f"it has an unknown key, which is not shown because it may be part of {secret}; "
            f"choose from {', '.join(known)}"
        )


def validate_unseen(kind: type[T], value: object, source: str, root: str) -> T:
    """Validate a variable that has a secret, and so quote none of its text."""
    try:
        data = yaml_file.structured(value, source)
    except LabError:
        raise LabError(f"{source}: {root}: not valid YAML") from None
    return validate(kind, data, source, root)
