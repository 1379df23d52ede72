"""Variables whose names are almost ssdlab's."""

import re

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import variables
from support import REPO


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("lab_campain", "lab_campaign"),
        ("lab_device", "lab_devices"),
        ("LAB_RUN_ID", "lab_run_id"),
        ("lab-results-dir", "lab_results_dir"),
        ("lab_result_dir", "lab_results_dir"),
        ("lba_restore", "lab_restore"),
        ("labcampaign", "lab_campaign"),
    ],
)
def test_a_near_miss_is_refused(typed, meant):
    with pytest.raises(LabError, match=f"no variable {typed}; did you mean {meant}"):
        variables.check_names([typed], "rig")


def test_only_the_near_miss_among_a_users_own_variables_is_named():
    own = ["lab_location", "lab_owner", "lab_rack", "lab_name", "lab_network", "label_format", "labels", "campaign"]
    with pytest.raises(LabError, match="no variable lab_fios;"):
        variables.check_names([*own, *variables.VARIABLES, "lab_fios"], "rig")


def test_the_known_variables_are_those_of_the_manual():
    manual = "".join(path.read_text() for path in (REPO / "README.md", *REPO.glob("docs/*.md")))
    assert set(re.findall(r"\blab_[a-z_]+\b", manual)) == set(variables.VARIABLES)
