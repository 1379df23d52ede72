"""The one way from shared code to the code for Windows."""

from __future__ import annotations

from importlib import import_module
from typing import Any


def load(name: str) -> Any:
    """Import a module by its name within module_utils.

    Ansible sends a Linux host every file that an import statement names, in any branch. It does not see this call.
    """
    return import_module(f"..{name}", __package__)
