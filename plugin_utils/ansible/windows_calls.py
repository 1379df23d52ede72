"""Running an operation on a Windows host, which first needs a Python."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from ansible.errors import AnsibleError

from ...module_utils.schema.errors import LabError
from ..config import windows_tools
from ..config.windows_tools import Tool
from ..remote import windows

if TYPE_CHECKING:
    from .action import Arguments, LabAction, Result


def call(action: LabAction, name: str, arguments: Arguments, *, may_install: bool, dry_run: bool) -> Result:
    """Return the result of the operation of that name."""
    names = ["python", "fio"] if arguments.get("fio") == "fio" else ["python"]
    tools = [windows_tools.tool(one, action.variable(f"lab_windows_{one}"), action.host_name) for one in names]
    options = windows.call(name, arguments, tools, dry_run=dry_run)
    result = action.execute("ssd.lab.win_call", options)
    missing = [tool for tool in tools if tool.name in result["missing"]]
    lacking = " and ".join(tool.name for tool in missing)
    if missing and not may_install:
        raise LabError(
            f"host {action.host_name} has no {lacking} for ssdlab yet; "
            "the review installs what is missing, and so does -e lab_install_tools=true without --check"
        )
    with action.outside_check_mode():
        for tool in missing:
            _install(action, tool)
    if missing:
        action.say(f"{action.host_name}: install {lacking}")
        result = action.execute("ssd.lab.win_call", options)
    reply = action.checked(json.loads(result["reply"]))
    return {**reply, "changed": True} if missing else reply


def _install(action: LabAction, tool: Tool) -> None:
    source = tool.source
    with action.staged(source.file, tool.name + source.ending) as package:
        if source.url:
            _download(action, tool, package)
        options = {"name": tool.name, "folder": tool.folder, "package": package, "checksum": source.checksum}
        action.execute("ssd.lab.win_tool", options)


def _download(action: LabAction, tool: Tool, package: str) -> None:
    remedy = f"without internet on the host, set lab_windows_{tool.name} to a copy on the controller"
    try:
        action.execute("ansible.windows.win_get_url", {"url": tool.source.url, "dest": package, "url_timeout": 120})
    except LabError as error:
        raise type(error)(f"{error}; {remedy}") from None
    except AnsibleError as error:
        install = "`ansible-galaxy collection install ansible.windows`"
        raise LabError(f"{error} Windows hosts need the collection that {install} adds") from None
