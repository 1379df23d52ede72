"""Documentation of the one option that the modules for Linux hosts have."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  request:
    description: The devices, the calling playbook and the operation's own options, as the action has checked them.
    type: dict
    required: true
"""
