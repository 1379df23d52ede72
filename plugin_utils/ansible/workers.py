"""Keeping Ansible's workers small. The playbook forks one for each task and host, and a test's lives for hours.

What the playbook has loaded before it forks, its workers share, until they write to it.
"""

from __future__ import annotations

import gc
import os

from ansible.plugins.loader import filter_loader, test_loader


def prepare() -> None:
    """Prepare the playbook's own process for its forks."""
    # Collecting garbage among what it inherited would make a worker copy all those pages, about 25 MB.
    os.register_at_fork(after_in_child=gc.freeze)
    # Asking for one loads all of Ansible's, as each worker would otherwise do for its task's first condition.
    filter_loader.get("ansible.builtin.bool")
    test_loader.get("ansible.builtin.truthy")
