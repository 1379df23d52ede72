"""Campaigns and inventories as people type and save them, their schema, and their limits."""

import json
import time

import jsonschema
import pytest
from ruamel.yaml import YAML

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils import cli
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import model
from ansible_collections.ssd.lab.plugins.plugin_utils.cli import inputs
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.loading import load
from support import REPO

CLEAN = """\
name: Prüfung
formats: [{name: big, capacity: 1600GB}, {name: spare, overprovisioning: 36%}]
workloads: [{name: own, read_pct: 50, block_size: 4096}]
gates: [{steady: true}]
tests:
  - {method: enterprise, workloads: [4k], threads: [2], precondition: {duration: 5400}}
"""
VARIANTS = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    **{
        new: CLEAN.replace(old, new).encode()
        for old, *news in (
            ("enterprise", "Enterprise"),
            ("[4k]", "4k", "[4K]"),
            ("[2]", "2"),
            ("[{steady: true}]", "{steady: true}"),
            ("size: 4096", "size: 4k", "size: 4K", "size: 4 KiB"),
            ("1600GB", "1.6TB"),
            ("5400", "90 min", "1h30m"),
            ("36%", "36 %"),
        )
        for new in news
    },
}
VALIDATOR = jsonschema.Draft202012Validator(json.loads(model.json_schema_text()))


def saved(tmp_path, data, name="campaign.yml"):
    (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return str(tmp_path / name)


@pytest.mark.parametrize("data", VARIANTS.values(), ids=VARIANTS)
def test_a_variant_is_the_clean_campaign_and_fits_the_schema(tmp_path, data):
    assert load(saved(tmp_path, data)).campaign == load(saved(tmp_path, CLEAN)).campaign
    VALIDATOR.validate(YAML(typ="safe", pure=True).load(data))


BOMB = "a: &a [1, 1, 1, 1, 1, 1, 1, 1]\n" + "".join(
    f"{new}: &{new} [{f'*{old}, ' * 9}]\n" for old, new in zip("abcdefghi", "bcdefghij", strict=True)
)
MANY = list(range(1, 65))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN.replace("1600GB", '"1,600 GB"'), "a comma could mark thousands or decimals"),
        (CLEAN.replace("1600GB", "80"), "write a share such as 80%, or a size such as 80GB"),
        (CLEAN + "name: again\n", 'line 7: not valid YAML: found duplicate key "name"'),
        (CLEAN + "#" * 300_000, "over the limit of 256 KiB"),
        ("tests: " + "[" * 100_000, "nested deeper than the limit of 32"),
        (BOMB, "more than the limit of 100,000 values"),
        ("tests: &t [*t]", "is inside what it stands for"),
        (
            json.dumps({"tests": {"method": "enterprise", "threads": list(range(1, 1000))}}),
            "999 values, and the limit is 64",
        ),
        (json.dumps({"tests": [{"method": "enterprise"}] * 6, "repeats": 100}), "2,400 tests for each device"),
        (
            json.dumps({"tests": {"method": "enterprise", "sweep_4k": True, "threads": MANY, "queue_depths": MANY}}),
            "the limit is 5,000",
        ),
        (
            json.dumps({"tests": {"method": "snia-iops", "max_rounds": 10_000, "read_pcts": MANY}}),
            "the limit is 1,000,000",
        ),
        (json.dumps({"tests": {"method": "snia-iops"}, "erase": "none"}), "is for the methods enterprise and matrix"),
        (json.dumps({"tests": {"method": "imported"}}), "cannot be run"),
    ],
    ids=lambda value: value[-30:],
)
def test_what_is_ambiguous_or_too_large_is_refused_at_once_with_its_cause(tmp_path, capsys, text, words):
    began = time.process_time()
    assert cli.main(["validate", saved(tmp_path, text)]) == 1
    assert time.process_time() - began < 3
    assert words in capsys.readouterr().err


def test_the_published_schema_is_the_current_one_and_takes_the_shipped_campaigns():
    assert (REPO / "docs/campaign.schema.json").read_text() == model.json_schema_text() + "\n", "run: ssdlab schema"
    for path in (*REPO.glob("campaigns/*.yml"), REPO / "plugin_utils/cli/starter/campaign.yml"):
        VALIDATOR.validate(YAML(typ="safe").load(path))
        assert "is valid" in inputs._validate_campaign(str(path))


@pytest.mark.parametrize(
    "campaign",
    [
        {},
        {"tests": {"method": "entreprise"}},
        {"tests": {"method": "burst", "stepp": 1}},
        {"tests": {"method": "burst"}, "format": "stock"},
    ],
)
def test_the_schema_finds_a_mistake(campaign):
    assert not VALIDATOR.is_valid(campaign)


HOSTS = 'all:\n  hosts:\n    rig:\n      lab_devices:\n        - {name: a, serial: "0123", destroy_data: true}\n'


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("hosts.yml", HOSTS.replace("\n", "\r\n").encode("utf-8-sig")),
        ("hosts.ini", b"[rigs]\r\nrig lab_devices=\"[{'name': 'a', 'serial': '0123', 'destroy_data': True}]\"\r\n"),
        ("hosts.ini", b'[rigs]\nrig\n[rigs:vars]\nlab_devices={name: a, serial: "0123", destroy_data: true}\n'),
    ],
)
def test_an_inventory_is_read_as_ansible_reads_it(tmp_path, name, data):
    saved(tmp_path, data, name)
    assert inputs._validate_hosts(tmp_path / name).endswith("is valid: 1 host with devices")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [('"0123"', "0123", "YAML does not read 0123 as text"), ("name: a", "name: a, serial: B", "duplicate")],
)
def test_an_inventory_that_could_mean_another_drive_is_refused(tmp_path, old, new, words):
    saved(tmp_path, HOSTS.replace(old, new), "hosts.yml")
    with pytest.raises(LabError, match=words):
        inputs._validate_hosts(tmp_path / "hosts.yml")
