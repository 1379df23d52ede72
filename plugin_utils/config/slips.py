"""Variables whose names are almost ssdlab's. Ansible would ignore them, and the default would apply in silence."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable

from ...module_utils.schema.errors import LabError

_PREFIX = "lab"
_LEAST_LIKENESS = 0.8
VARIABLES = (
    "lab_allow_reboot",
    "lab_baseline",
    "lab_campaign",
    "lab_cpu_governor",
    "lab_devices",
    "lab_erase_again",
    "lab_fio",
    "lab_firmware",
    "lab_format",
    "lab_influxdb",
    "lab_install_tools",
    "lab_io_scheduler",
    "lab_power_plan",
    "lab_prepare",
    "lab_reboot_timeout_s",
    "lab_reconnect_s",
    "lab_restarts",
    "lab_restore",
    "lab_results_dir",
    "lab_rivals",
    "lab_run_id",
    "lab_share",
    "lab_tags",
    "lab_update_firmware",
    "lab_windows_fio",
    "lab_windows_python",
    "lab_work_dir",
)
_BY_LETTERS = {name.replace("_", ""): name for name in VARIABLES}


def check(names: Iterable[str], host: str) -> None:
    """Refuse the first of a host's variables that is a near miss."""
    for name in names:
        if name not in VARIABLES and (meant := _meant_by(name)):
            raise LabError(
                f"host {host}: ssdlab has no variable {name}; did you mean {meant}? "
                "If it is a variable of your own, give it a name that is less alike."
            )


def _meant_by(name: str) -> str | None:
    letters = re.sub(r"[\W_]", "", name.lower())
    if sorted(letters[: len(_PREFIX)]) != sorted(_PREFIX):
        return None
    for known, meant in _BY_LETTERS.items():
        if sorted(known) == sorted(letters):
            return meant
    # Without the separator, the name merely begins like ours, as `label_format` does.
    if not re.match(rf"{_PREFIX}[\W_]", name.lower()):
        return None
    stems = [known.removeprefix(_PREFIX) for known in _BY_LETTERS]
    nearest = difflib.get_close_matches(letters.removeprefix(_PREFIX), stems, n=1, cutoff=_LEAST_LIKENESS)
    return _BY_LETTERS[_PREFIX + nearest[0]] if nearest else None
