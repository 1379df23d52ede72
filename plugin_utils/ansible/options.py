"""An action's argument spec, which is made from its documentation so that the two cannot differ."""

from __future__ import annotations

from ansible.plugins.loader import fragment_loader
from ansible.utils.plugin_docs import get_docstring

from .. import collection
from .variables import plain

_KEYS_OF_A_SPEC = ("type", "elements", "required", "default", "choices")


def documented(name: str) -> dict[str, dict[str, object]]:
    """Return the options that the action or module of this name documents, with those of its fragments."""
    path = collection.ROOT / f"plugins/modules/{name}.py"
    documentation, *_ = get_docstring(str(path), fragment_loader, collection_name="ssd.lab", plugin_type="module")
    return {
        option: {key: value for key, value in described.items() if key in _KEYS_OF_A_SPEC}
        for option, described in plain(documentation["options"]).items()
    }
