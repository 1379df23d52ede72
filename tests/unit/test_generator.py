"""The generator draws from the whole schema. A new key fails here until it is drawn, or is left out by name."""

import itertools
import json

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils.fio import options
from ansible_collections.ssd.lab.plugins.plugin_utils.methods import METHODS
from support import REPO, generated

# A loop device has no driver, presets, power states or thermometer, and no stripe or share is built on it.
NEED_OTHER_RIGS = {"drivers", "preset", "power_state", "max_temperature", "chunk", "file_size", "filesystem", "files"}
# Nor is a file system, which `test_job_files_generated.py` has.
NEED_OTHER_RIGS |= {"type", "mkfs", "mount", "buffered", "allocate", "once", "read_back"}
# Nor can it be reset or lose its power.
NEED_OTHER_RIGS |= {"interruptions", "cycles"}
# Nor can it be polled, or be told where to place data.
NEED_OTHER_RIGS |= {"polling", "placement"}
# These say how to judge, what to install, and how to read a trace.
NOT_OF_THE_LOAD = {"Gate", "DriverItem", "WindowsDriver", "SourceItem", "TraceFile", "TableLayout"}
# These need a drive that polls or never blocks, or NUMA nodes. Most versions of fio refuse the last two.
OPTIONS_LEFT_OUT = {"hipri", "nowait", "numa_cpu_nodes", "numa_mem_policy", "percentage_sequential", "log_window_value"}


@pytest.fixture(scope="module")
def campaigns():
    return [case.campaign for case in itertools.islice(generated.cases(0), 3000)]


def keys_in(value):
    if isinstance(value, dict):
        return {*value, *(key for one in value.values() for key in keys_in(one))}
    return {key for one in value for key in keys_in(one)} if isinstance(value, list) else set()


def test_every_method_is_drawn(campaigns):
    assert {test["method"] for campaign in campaigns for test in campaign["tests"]} == set(METHODS)


def test_every_key_of_a_campaign_is_drawn(campaigns):
    schema = json.loads((REPO / "docs/campaign.schema.json").read_text())
    parts = [schema, *(part for name, part in schema["$defs"].items() if name not in NOT_OF_THE_LOAD)]
    known = {key for part in parts for form in part.get("anyOf", [part]) for key in form.get("properties", {})}
    assert known - keys_in(campaigns) == {*NEED_OTHER_RIGS, "incumbent"}, "the incumbent is only for judging"


def test_every_allowed_option_is_drawn():
    assert options.ALLOWED - keys_in(list(generated.OPTIONS)) == OPTIONS_LEFT_OUT
