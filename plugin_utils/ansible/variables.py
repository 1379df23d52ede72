"""Reading ssdlab's variables without Ansible's own error for a template, which quotes the inventory's lines."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from ansible.errors import AnsibleError, AnsibleUndefinedVariable

from ...module_utils.schema.errors import LabError
from ..validation.credentials import SECRETS


def plain(value: object) -> Any:
    """Return a copy in built-in types, free of Ansible's lazy and tagged ones."""
    return json.loads(json.dumps(value, default=lambda item: dict(item) if isinstance(item, Mapping) else str(item)))


def read(host: str, name: str, evaluate: Callable[[], Any]) -> Any:
    """Return a plain copy of what `evaluate` gives. Ansible evaluates each value of a mapping when it is read."""
    key = None
    try:
        value = evaluate()
        if isinstance(value, Mapping):
            for key in value:
                plain(value[key])
        return plain(value)
    except AnsibleError as error:
        is_undefined = isinstance(error, AnsibleUndefinedVariable)
        # The message can quote a part of the template, and a password with braces in it is one.
        is_secret = name in SECRETS and (key == SECRETS[name] or (key is None and not is_undefined))
        cause = "it uses a variable that is undefined" if is_undefined else "it is not valid; mark plain text !unsafe"
        where = name if key is None else f"{name}.{key}"
        raise LabError(f"host {host}: {where} has a template that fails: {cause if is_secret else error}") from None
