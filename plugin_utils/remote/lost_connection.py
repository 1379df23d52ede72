"""Telling a lost connection from any other error."""

from __future__ import annotations

# Ansible's WinRM and PSRP plugins let most of their libraries' errors through. They are known by name here, since
# the libraries are there only where Windows is tested.
_LOST = {
    "ansible.errors.AnsibleConnectionFailure",
    "requests.exceptions.ConnectionError",
    "requests.exceptions.Timeout",
    "requests.exceptions.ChunkedEncodingError",
    "winrm.exceptions.WinRMError",
    "winrm.exceptions.WinRMTransportError",
    "pypsrp.exceptions.WinRMError",
}


def is_lost(error: BaseException) -> bool:
    """Tell whether an error means that the connection is gone.

    A shell that the host forgot in a reboot counts too: it is a WS-Management fault.
    """
    kinds = {f"{kind.__module__}.{kind.__name__}" for kind in type(error).__mro__}
    return not kinds.isdisjoint(_LOST)
