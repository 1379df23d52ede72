"""The name under which `journals` imports its migration."""

from .migrations import upgrade_event

__all__ = ["upgrade_event"]
