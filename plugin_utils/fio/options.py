"""Which fio options a campaign or a template may set, and a test's settings for fio.

It is a list of what is allowed, so an option that a later fio adds is refused until someone has read what it
does. Left out is whatever names a target, leaves the tested range, runs a command, changes the host, or would
make a step's statistics differ from their definition. An option that changes the load must be in `shaping` too.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from ...module_utils.schema.job_file import JobFile
from ..validation.models import Schema, unknown
from . import buffers

# Logs are written beside the job file, under the step's name.
LOGS = frozenset(("write_bw_log", "write_hist_log", "write_iolog", "write_iops_log", "write_lat_log"))

ALLOWED = LOGS | frozenset(
    """
    description
    iodepth_batch iodepth_batch_submit iodepth_batch_complete iodepth_batch_complete_min
    iodepth_batch_complete_max iodepth_low serialize_overlap
    fixedbufs registerfiles hipri sqthread_poll sqthread_poll_cpu nonvectored force_async nowait userspace_reap
    cmdprio_percentage cmdprio_class cmdprio prio prioclass nice
    norandommap softrandommap random_generator random_distribution percentage_random percentage_sequential
    refill_buffers scramble_buffers zero_buffers buffer_compress_percentage buffer_compress_chunk
    dedupe_percentage dedupe_mode dedupe_working_set_percentage
    fsync fdatasync sync end_fsync write_hint fadvise_hint invalidate iomem_align mem_align
    rate rate_iops rate_min rate_iops_min rate_process rate_cycle rate_ignore_thinktime
    thinktime thinktime_spin thinktime_blocks thinktime_blocks_type thinktime_iotime max_latency
    cpus_allowed cpus_allowed_policy cpumask numa_cpu_nodes numa_mem_policy clocksource
    percentile_list disk_util per_job_logs log_avg_msec log_hist_msec log_hist_coarseness log_max_value
    log_window_value log_offset log_prio log_unix_epoch log_entries
    """.split()  # noqa: SIM905
)

# Only a job file may have these. They become part of the definition of its job.
OF_JOB_FILES = frozenset(
    """
    flow flow_id flow_sleep latency_target latency_window latency_percentile latency_run thinkcycles
    rw_sequencer file_service_type openfiles fsync_on_close sync_file_range write_barrier
    cmdprio_bssplit buffer_pattern
    """.split()  # noqa: SIM905
)

# fio knows these only with the engines that have them.
_ENGINES_OF = {
    name: engines
    for names, engines in {
        "fixedbufs registerfiles sqthread_poll sqthread_poll_cpu nonvectored force_async": ("io_uring", "io_uring_cmd"),
        "cmdprio_percentage cmdprio_class cmdprio cmdprio_bssplit": ("io_uring", "io_uring_cmd", "libaio"),
        "nowait": ("io_uring", "io_uring_cmd", "libaio", "pvsync2"),
        "userspace_reap": ("libaio",),
    }.items()
    for name in names.split()
}

INSTEAD = {
    name: advice
    for names, advice in {
        "filename directory filename_format opendir replay_redirect read_iolog": "I/O goes only to the device",
        "nrfiles": "set `files` in a workload",
        "size offset offset_increment io_size filesize": "set `capacity` in a format, or a job's `range`",
        "rw readwrite rwmixread rwmixwrite bs blocksize bssplit bsrange ba blockalign": (
            "set `access`, `read_pct`, `block_size` or `align` in a workload"
        ),
        "numjobs iodepth": "set `threads` and `queue_depths` in the test",
        "runtime ramp_time time_based": "set `step`, `ramp` or `precondition` in the test",
        "ioengine cmd_type": "set `engine`",
        "fdp fdp_pli fdp_pli_select dataplacement plids plid_select": "set `placement` in a workload",
        "randseed randrepeat": "set `seed`",
        "direct buffered": "set `buffered` in a workload",
        "exec_prerun exec_postrun": "jobs cannot run commands",
    }.items()
    for name in names.split()
}
# No $, which fio expands, and nothing that starts a comment, a section or a new line.
_VALUE = re.compile(r"[\w .,:/%+-]{1,200}")
_LOG_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")

# Only engines that do their I/O on the named file, or none at all. Each host chooses for the first two.
Engine = Literal[
    "auto",
    "synchronous",
    "io_uring",
    "io_uring_cmd",
    "libaio",
    "windowsaio",
    "posixaio",
    "psync",
    "pvsync2",
    "sync",
    "null",
]


def check(name: str, value: str) -> None:
    if name in INSTEAD:
        raise ValueError(f"the fio option {name!r} is not allowed: {INSTEAD[name]}")
    if name not in ALLOWED:
        raise ValueError(unknown("or forbidden fio option", name, sorted(ALLOWED)))
    check_value(name, value)


def check_value(name: str, value: str) -> None:
    if not _VALUE.fullmatch(value):
        raise ValueError(f"the fio option {name!r} has the value {value!r}; use only letters, digits and .,:/%+-_")
    if name in LOGS and not _LOG_NAME.fullmatch(value):
        raise ValueError(f"the fio option {name!r} takes a plain name, not a path; the log is kept in raw/")


def find_foreign(names: Iterable[str], engine: str) -> list[str]:
    """Return those of the options that belong to other engines than this one."""
    return [name for name in names if engine != "auto" and engine not in _ENGINES_OF.get(name, (engine,))]


def data_pattern(job: JobFile) -> str:
    """Return the kind of data that a job really writes, whichever setting, option or template had the last word."""
    given = job.options
    is_thin = (
        given.get(name, "0") != "0" for name in ("zero_buffers", "buffer_compress_percentage", "dedupe_percentage")
    )
    if any(is_thin) or "buffer_pattern" in given:
        return "compressible"
    return "random" if given.get("refill_buffers", "0") != "0" or buffers.are_stamped(job) else "reused"


def _options(data: object) -> dict[str, str]:
    if not isinstance(data, dict):
        raise ValueError("must be a mapping of fio options to values")
    options = {}
    for name, value in data.items():
        # A bare key is a flag, as in a job file.
        options[str(name)] = str(int(value is not False)) if value is None or isinstance(value, bool) else str(value)
        check(str(name), options[str(name)])
    return options


FioOptions = Annotated[dict[str, str], BeforeValidator(_options)]


class JobSettings(Schema):
    engine: Engine = "auto"
    polling: bool = False
    data: Literal["random", "reused"] = "random"
    fio_options: FioOptions = Field(default_factory=dict)
    job_template: str | None = None
