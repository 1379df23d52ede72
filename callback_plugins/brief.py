"""Ansible's usual output, without the lines that only say that a task of ssdlab's ran."""

from __future__ import annotations

import os
from typing import Any

from ansible import constants
from ansible.plugins.callback import default

from ansible_collections.ssd.lab.plugins.plugin_utils import collection

DOCUMENTATION = r"""
name: brief
type: stdout
short_description: Show a review's plan, progress and failures, and little else
description:
  - A gate or a drive that did not pass is said as the run's verdict, in the last line, and not as a host's failure.
  - With -v, it is the default callback.
extends_documentation_fragment: [ansible.builtin.default_callback, ansible.builtin.result_format_callback]
author: ssdlab maintainers
"""

_ERROR_COLOUR = constants.config.get_config_value("COLOR_ERROR")
_QUIET = ("ssd.lab.", "ansible.builtin.include_")
_OWN_FOLDERS = tuple(f"{(collection.ROOT / name).resolve()}{os.sep}" for name in ("playbooks", "roles"))


class CallbackModule(default.CallbackModule):
    CALLBACK_NAME = "ssd.lab.brief"

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._verdicts: list[str] = []

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._play = play
        if self._display.verbosity:
            super().v2_playbook_on_play_start(play)  # type: ignore[no-untyped-call]

    def v2_playbook_on_include(self, included_file: Any) -> None:
        if self._display.verbosity:
            super().v2_playbook_on_include(included_file)  # type: ignore[no-untyped-call]

    def v2_playbook_on_stats(self, stats: Any) -> None:
        super().v2_playbook_on_stats(stats)  # type: ignore[no-untyped-call]
        for verdict in self._verdicts:
            self._display.display(verdict, color=_ERROR_COLOUR)

    def v2_runner_on_ok(self, result: Any) -> None:
        self._keep_verdict(result)
        self._handle_warnings(result.result)
        if self._is_shown(result):
            super().v2_runner_on_ok(result)

    def v2_runner_item_on_ok(self, result: Any) -> None:
        self._handle_warnings(result.result)
        if self._is_shown(result):
            super().v2_runner_item_on_ok(result)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self._keep_verdict(result)
        if result.result.get("msg") in self._verdicts:
            self._handle_warnings(result.result)
        elif not self._has_plain_error(result):
            super().v2_runner_on_failed(result, ignore_errors)
        elif not (result.task.loop and "results" in result.result):  # The items of a loop have been reported.
            word = "FAILED" if result.result.get("is_fault") else "fatal"
            self._say_error(result, word, is_ignored=ignore_errors)

    def v2_runner_item_on_failed(self, result: Any) -> None:
        if self._has_plain_error(result):
            self._say_error(result, "failed")
        else:
            super().v2_runner_item_on_failed(result)

    def v2_runner_on_unreachable(self, result: Any) -> None:
        if self._has_plain_error(result):
            self._say_error(result, "unreachable", is_ignored=bool(result.task.ignore_unreachable))
        else:
            super().v2_runner_on_unreachable(result)

    def _keep_verdict(self, result: Any) -> None:
        """Keep a run's verdict for the last line. A task that fails with it only sets the exit status."""
        verdict = result.result.get("verdict") if result.task.action == "ssd.lab.verdict" else None
        if verdict and verdict not in self._verdicts and not self._display.verbosity:
            self._verdicts.append(verdict)

    def _has_plain_error(self, result: Any) -> bool:
        """Tell whether one of ssdlab's tasks has failed with a message that says all there is to say.

        Ansible would print that twice, around an excerpt of YAML that the user did not write.
        """
        is_ours = result.task.action.startswith("ssd.lab.") or _is_ssdlabs(result.task)
        has_output = any(result.result.get(key) for key in ("module_stdout", "module_stderr", "stdout", "stderr"))
        return is_ours and bool(result.result.get("msg")) and not has_output and not self._display.verbosity

    def _say_error(self, result: Any, word: str, *, is_ignored: bool = False) -> None:
        self._handle_warnings(result.result)
        if self._last_task_banner != result.task._uuid:
            self._print_task_banner(result.task)  # type: ignore[no-untyped-call]
        message = str(result.result["msg"]).removeprefix("Task failed: ")
        text = f"{word}: [{self.host_label(result)}]: {message}" + ("\n...ignoring" if is_ignored else "")
        to_stderr = self.get_option("display_failed_stderr")  # type: ignore[no-untyped-call]
        self._display.display(text, color=_ERROR_COLOUR, stderr=to_stderr)

    def _is_shown(self, result: Any) -> bool:
        """Tell whether to print a task's result.

        A user's own task is always shown, and one of ssdlab's only if it has something to say.
        """
        task = result.task
        if self._display.verbosity:
            return True
        if task.action.startswith(_QUIET):
            return False
        return not _is_ssdlabs(task) or result.is_changed() or task.action == "ansible.builtin.debug"


def _is_ssdlabs(task: Any) -> bool:
    """Tell whether a task stands in ssdlab's own files, or is the check of a role's variables, which stands in none."""
    is_check_of_a_role: bool = task.action == "ansible.builtin.validate_argument_spec"
    path: str = os.path.realpath(task.get_path().rpartition(":")[0])
    return is_check_of_a_role or path.startswith(_OWN_FOLDERS)
