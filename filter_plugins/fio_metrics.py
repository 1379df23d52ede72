"""The fio_metrics filter."""

from __future__ import annotations

from collections.abc import Callable

from ansible.errors import AnsibleFilterError

from ansible_collections.ssd.lab.plugins.module_utils.fio import timeline
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError

DOCUMENTATION = r"""
name: fio_metrics
short_description: Turn fio's output into ssdlab's metrics
description:
  - Reads the JSON of fio from 2.1 on, also with text around it, with status dumps, or of several runs.
  - A rate is the I/Os over the time that the jobs spanned. Reads that verify a job's writes are left out.
  - Latency is total latency in microseconds, with reads, writes and trims pooled by I/O count.
  - Percentiles of several jobs or both directions need C(--output-format=json+).
options:
  _input:
    description: What fio printed.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Show the IOPS of the first group
  ansible.builtin.debug:
    msg: "{{ (fio.stdout | ssd.lab.fio_metrics)[0].iops }}"
"""

RETURN = r"""
_value:
  description:
    - One mapping for each group of jobs. Jobs of a group that ran one after another have one each.
    - It has C(status), C(warnings), the metric columns of points.csv, and the same under C(read), C(write) and C(trim).
    - C(sync) has the rate and the latency of the syncs, if the jobs made any.
    - What was not measured is null, as is every metric of a group whose status is not C(ok).
  type: list
  elements: dict
"""


def fio_metrics(text: object) -> list[dict[str, object]]:
    if not isinstance(text, str):
        raise AnsibleFilterError("fio_metrics takes fio's output as text; pass data through to_json first")
    try:
        return [group.as_mapping() for group in timeline.from_text(text)]
    except LabError as error:
        raise AnsibleFilterError(str(error)) from None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"fio_metrics": fio_metrics}
