"""Finding an operation by its name."""

from __future__ import annotations

from importlib import import_module

from .call import Operation

# The file and the function of each.
OPERATIONS = {
    "discover": ("inspection", "discover"),
    "identify": ("inspection", "identify"),
    "await_drives": ("inspection", "await_drives"),
    "inspect_rig": ("inspection", "inspect_rig"),
    "lease": ("leases", "look"),
    "reserve": ("reservations", "reserve"),
    "rejoin": ("reservations", "rejoin"),
    "restore": ("reservations", "restore"),
    "driver": ("driver", "switch"),
    "erase": ("preparation", "erase"),
    "format": ("preparation", "format_devices"),
    "tune": ("preparation", "tune"),
    "firmware": ("preparation", "update_firmware"),
    "seal": ("preparation", "seal_drives"),
    "provisioned": ("preparation", "check_provisioned"),
    "check_volume": ("volumes", "check_volume"),
    "volume": ("volumes", "build_or_take_down"),
    "runner": ("runner", "start"),
}


def find(name: str) -> Operation:
    """Import only this operation's file, since a host compiles all that it imports anew for each call."""
    file, function = OPERATIONS[name]
    operation: Operation = getattr(import_module(f".{file}", __package__), function)
    return operation


def _files_to_send() -> None:
    """Name the operations' files to Ansible, which sends a host those in import statements. Nothing calls this."""
    from . import driver, inspection, leases, preparation, reservations, runner, volumes  # noqa: F401, PLC0415
