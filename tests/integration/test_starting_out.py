"""The commands that a newcomer meets first."""

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils.validation.models import unknown
from support import REPO
from support.playbooks import TOOLS, finish


@pytest.fixture
def folder(tmp_path, ssdlab, monkeypatch):
    monkeypatch.delenv("ANSIBLE_CONFIG", raising=False)
    assert "no ansible.cfg" in ssdlab("validate")[1]
    assert ssdlab("init")[0] == 0
    return tmp_path


def test_validate_checks_the_folders_inventory_and_campaign(folder, ssdlab):
    status, said = ssdlab("validate")
    assert (status, said.startswith("The inventory is valid: 1 host with devices")) == (0, True)
    assert "campaign.yml is valid: 1 test for each device" in said
    (folder / "campaign.yml").write_text("tests: [{method: enterprise, thread: 1}]")
    assert "did you mean 'threads'?" in ssdlab("validate")[1]
    (folder / "inventory.yml").write_text("all: {hosts: {rig: {lab_devices: [{name: mine, serial: A1}]}}}")
    status, said = ssdlab("validate")
    assert (status, "host rig: device 'mine': testing destroys all data" in said) == (1, True)


def test_the_shipped_campaigns_are_listed_and_printed(ssdlab):
    listed = finish([TOOLS / "ssdlab", "campaigns"]).stdout.splitlines()[:-2]
    described = dict(line.split(maxsplit=1) for line in listed)
    assert list(described) == [path.stem for path in sorted(REPO.glob("campaigns/*.yml"))]
    assert finish([TOOLS / "ssdlab", "campaigns", "datasheet"]).stdout == (REPO / "campaigns/datasheet.yml").read_text()
    assert "did you mean 'datasheet'?" in ssdlab("campaigns", "datashet")[1]


@pytest.mark.parametrize(
    ("word", "known"),
    [("directory", "driver"), ("block_sizes", "small_blocks"), ("rig3", "rig1"), ("128k-sequential", "2m-sequential")],
)
def test_a_word_that_is_no_slip_gets_no_suggestion(word, known):
    assert unknown("key", word, [known]) == f"unknown key {word!r}; choose from {known}"
