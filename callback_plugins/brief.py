"""Ansible's usual output, without the lines that only say that a task of ssdlab's ran."""

from __future__ import annotations

from typing import Any

from ansible.plugins.callback import default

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
        if self._is_shown(result):
            super().v2_runner_on_ok(result)

    def v2_runner_item_on_ok(self, result: Any) -> None:
        if self._is_shown(result):
            super().v2_runner_item_on_ok(result)

    def _is_shown(self, result: Any) -> bool:
        return bool(self._display.verbosity or result.warnings or not result.task.action.startswith(_QUIET))
