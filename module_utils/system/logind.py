"""Outliving the login. With `KillUserProcesses=yes`, logind ends all that a login started, `setsid` or not."""

from __future__ import annotations

import os
import re
import secrets
import time

from ..schema.errors import LabError
from . import state, tools
from .kernel_files import read

_PATIENCE_S = 10.0
_SYSTEMD = ("org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager")
_LOGIND = ("org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager")


def check() -> None:
    """Refuse a host on which a test would end with the connection that started it."""
    if not state.is_privileged() and "SSH_CONNECTION" in os.environ and _would_be_killed():
        raise LabError(
            "logind would end a test together with the login that started it; set `ansible_become: true`, "
            "or KillUserProcesses=no in /etc/systemd/logind.conf"
        )


def leave_login() -> None:
    """Move this process, and so all that it starts, to a systemd scope of its own. Only root may do that."""
    if not state.is_privileged() or not _would_be_killed():
        return
    scope = (f"ssdlab-{secrets.token_hex(4)}.scope", "fail", 1, "PIDs", "au", 1, os.getpid(), 0)
    tools.run(["busctl", "call", *_SYSTEMD, "StartTransientUnit", "ssa(sv)a(sa(sv))", *scope])
    deadline = time.monotonic() + _PATIENCE_S
    while _is_in_a_login():
        if time.monotonic() > deadline:
            raise LabError("systemd did not take the work out of the login, with which logind would end it")
        time.sleep(0.02)


def _is_in_a_login() -> bool:
    return bool(re.search(r"/session-[^/]+\.scope$", read("/proc/self/cgroup") or "", re.MULTILINE))


def _would_be_killed() -> bool:
    if not _is_in_a_login() or not tools.find("busctl"):
        return False
    return tools.run(["busctl", "get-property", *_LOGIND, "KillUserProcesses"], check=False).strip() == "b true"
