"""Ansible's usual output, without the lines that only say that a task of ssdlab's ran."""

from __future__ import annotations

import os
from typing import Any

from ansible.plugins.callback import default

from ansible_collections.ssd.lab.plugins.plugin_utils import collection

DOCUMENTATION = r"""
name: brief
type: stdout
short_description: Show a review's plan, progress and failures, and little else
description:
  - With -v, it is the default callback.
extends_documentation_fragment: [ansible.builtin.default_callback, ansible.builtin.result_format_callback]
author: ssdlab maintainers
"""

_QUIET = ("ssd.lab.", "ansible.builtin.include_")
_OWN_FOLDERS = tuple(f"{(collection.ROOT / name).resolve()}{os.sep}" for name in ("playbooks", "roles"))


class CallbackModule(default.CallbackModule):
    CALLBACK_NAME = "ssd.lab.brief"

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._play = play
        if self._display.verbosity:
            super().v2_playbook_on_play_start(play)  # type: ignore[no-untyped-call]

    def v2_playbook_on_include(self, included_file: Any) -> None:
        if self._display.verbosity:
            super().v2_playbook_on_include(included_file)  # type: ignore[no-untyped-call]

    def v2_runner_on_ok(self, result: Any) -> None:
        self._handle_warnings(result.result)
        if self._is_shown(result):
            super().v2_runner_on_ok(result)

    def v2_runner_item_on_ok(self, result: Any) -> None:
        self._handle_warnings(result.result)
        if self._is_shown(result):
            super().v2_runner_item_on_ok(result)

    def _is_shown(self, result: Any) -> bool:
        """Tell whether to print a task's result.

        A user's own task is always shown, and one of ssdlab's only if it has something to say.
        """
        task = result.task
        if self._display.verbosity:
            return True
        if task.action.startswith(_QUIET):
            return False
        is_ours = os.path.realpath(task.get_path().rpartition(":")[0]).startswith(_OWN_FOLDERS)
        is_check_of_a_role = task.action == "ansible.builtin.validate_argument_spec"
        return not (is_ours or is_check_of_a_role) or result.is_changed() or task.action == "ansible.builtin.debug"
