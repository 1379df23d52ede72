"""Reading ssdlab's variables without Ansible's own error for a template, which quotes the inventory's lines."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from ansible.errors import AnsibleError, AnsibleUndefinedVariable

from ...module_utils.schema.errors import LabError
from ..validation import scalars
from ..validation.credentials import SECRETS
from .spellings import Spellings


def plain(value: object) -> Any:
    """Return a copy in built-in types, free of Ansible's lazy and tagged ones."""
    text = json.dumps(value, default=lambda item: dict(item) if isinstance(item, Mapping) else str(item))
    return json.loads(text, object_hook=scalars.from_json)


def typed_options(
    host: str, given: Mapping[str, Any], spec: Mapping[str, Mapping[str, object]], spellings: Spellings
) -> dict[str, Any]:
    """Return those of a task's options that may hold what a user typed, as it was typed.

    Ansible's own check of an option would make the text "8" of a run's id 010.
    """
    found = {}
    for name, value in given.items():
        kind = spec[name].get("elements") or spec[name].get("type")
        if value is None or isinstance(value, str) or kind == "bool" or spec[name].get("elements") == "dict":
            continue
        try:
            typed = plain(spellings.marked(value))
            if spec[name].get("elements") == "str":
                typed = list(map(scalars.text, typed if isinstance(typed, list) else [typed]))
            elif kind == "str":
                typed = scalars.text(typed)
            elif kind == "int":
                if isinstance(typed, str):
                    raise ValueError(f"{typed} is not a whole number")
                typed = int(typed)
        except ValueError as error:
            raise LabError(f"host {host}: {name}: {error}") from None
        found[name] = typed
    return found


def read(host: str, name: str, evaluate: Callable[[], Any], spellings: Spellings) -> Any:
    """Return what `evaluate` gives, as it was typed. Ansible evaluates each value of a mapping when it is read."""
    key = None
    try:
        value = evaluate()
        if isinstance(value, Mapping):
            for key in value:
                plain(value[key])
        return plain(spellings.marked(value))
    except AnsibleError as error:
        is_undefined = isinstance(error, AnsibleUndefinedVariable)
        # The message can quote a part of the template, and a password with braces in it is one.
        is_secret = name in SECRETS and (key == SECRETS[name] or (key is None and not is_undefined))
        cause = "it uses a variable that is undefined" if is_undefined else "it is not valid; mark plain text !unsafe"
        where = name if key is None else f"{name}.{key}"
        raise LabError(f"host {host}: {where} has a template that fails: {cause if is_secret else error}") from None
    except ValueError as error:
        raise LabError(f"host {host}: {name}: {error}") from None
