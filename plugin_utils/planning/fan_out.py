"""Settings of Ansible's own that would hold hosts back, or waste the controller."""

from __future__ import annotations

from collections.abc import Iterator

_SHORTEST_POLL_S = 0.01


def warnings(hosts: int, forks: int, poll_interval_s: float) -> Iterator[str]:
    if forks < hosts:
        yield (
            f"Only {forks} of the {hosts} hosts can run at once, because each takes a fork for as long as its test "
            f"lasts. Add --forks {hosts}, or set `forks = {hosts}` under [defaults] in ansible.cfg."
        )
    if poll_interval_s < _SHORTEST_POLL_S:
        yield (
            f"Ansible polls every {poll_interval_s * 1000:g} ms, which keeps a core of the controller busy for the "
            "whole run. Set `internal_poll_interval = 0.05` under [defaults] in ansible.cfg."
        )
