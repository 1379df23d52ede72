"""Text that looks like a number, a flag or a date, and numbers that YAML's versions read differently."""

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import vendors
from ansible_collections.ssd.lab.plugins.plugin_utils.cli import inputs
from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb import settings
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.loading import load

WORDS = ["01042", "12:30", "010", "1.10", "1e3", "0x1F", "0o17", "1_000", "+5", "no", "ON", "2026-01-05", "1042"]
VERSIONS = ["", "%YAML 1.1\n---\n"]
NAMES = """\
name: WORD
formats: [{name: WORD, capacity: 80%}]
workloads: [{name: WORD, read_pct: 0, block_size: 4k}]
drivers: [{name: WORD, module: nvme}]
gates: [{name: WORD, steady: true, device: WORD, format: [WORD]}]
tests: [{method: matrix, name: WORD, workloads: WORD, devices: [WORD]}]
"""


def campaign(folder, text):
    (folder / "mine.fio").write_text("[job]\nbs=4k\n")
    (folder / "campaign.yml").write_text(text)
    return load(str(folder / "campaign.yml")).campaign


@pytest.mark.parametrize("version", VERSIONS, ids=["1.2", "1.1"])
@pytest.mark.parametrize("word", WORDS)
def test_a_name_in_a_campaign_is_the_same_with_and_without_quotes(tmp_path, version, word):
    found = campaign(tmp_path, version + NAMES.replace("WORD", word))
    assert found == campaign(tmp_path, NAMES.replace("WORD", f'"{word}"'))
    assert found.name == word


@pytest.mark.parametrize("word", WORDS)
def test_a_variable_that_is_given_as_one_line_keeps_its_text(word):
    assert settings.parse_tags(f"{{build: {word} }}", "rig") == {"build": word}
    assert settings.parse(f"{{url: 'http://localhost', bucket: {word} }}", "rig").bucket == word


@pytest.mark.parametrize("version", VERSIONS, ids=["1.2", "1.1"])
def test_numbers_are_decimal_and_fio_gets_them_as_they_were_typed(tmp_path, version):
    found = campaign(
        tmp_path,
        version + "workloads: [{name: w, job_file: mine.fio, variables: {A: 010, B: 1.10, C: 0x1F, D: no}}]\n"
        "fio_options: {cpumask: 0x0F, description: 1.10, cpus_allowed: 01, hipri: True}\n"
        "tests: [{method: matrix, threads: 010, step: 1_000, rates: 2.0e+4, precondition: {min_drive_writes: 2.50}}]",
    )
    assert found.workloads[0].variables == {"A": "010", "B": "1.10", "C": "0x1F", "D": "no"}
    assert found.fio_options == {"cpumask": "0x0F", "description": "1.10", "cpus_allowed": "01", "hipri": "1"}
    (test,) = found.tests
    assert (test.threads, test.step, test.rates[0].amount, test.precondition.min_drive_writes) == ([10], 1e3, 2e4, 2.5)


@pytest.mark.parametrize("version", VERSIONS, ids=["1.2", "1.1"])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("watchdog: 1:30", "'1:30' is not a duration"),
        ("fio_options: {description: 1e3}", "fio_options.description: fio does not read 1e3 as YAML does"),
        ("fio_options: {rate_iops: 1_000}", "write a number in plain digits"),
        ("drivers: {name: d, module: m, parameters: {mode: 0644}}", "the kernel reads 0644 as octal"),
        ("job_template: 010", "job_template: must be text; put it in quotes"),
    ],
)
def test_what_could_mean_two_things_is_refused(tmp_path, version, text, words):
    with pytest.raises(LabError, match=words):
        campaign(tmp_path, f"{version}tests: {{method: matrix}}\n{text}")


def test_a_vendors_command_gets_its_arguments_as_they_were_typed(tmp_path):
    (tmp_path / "mine.yml").write_text("erase: [[tool, --slot, 010, --mask, 0x1F, --level, 1.10, '{target}']]")
    (command,) = vendors.load(str(tmp_path / "mine.yml")).erase
    assert command == ["tool", "--slot", "010", "--mask", "0x1F", "--level", "1.10", "{target}"]


def test_validate_reads_an_inventory_as_a_playbook_does(tmp_path):
    devices = ", ".join(f"{{name: {name}, file: /{name}.img, size: 1G}}" for name in ("8", "010", "no", "1.10"))
    (tmp_path / "hosts.yml").write_text(f"all: {{hosts: {{rig: {{lab_devices: [{devices}]}}}}}}")
    assert inputs._validate_hosts(tmp_path / "hosts.yml").endswith("is valid: 1 host with devices")


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("hosts.yml", "all: {hosts: {rig: {lab_run_id: off}}}", "lab_run_id: False is not text; put it in quotes"),
        ("hosts.ini", "rig lab_tags=\"{'a': 16, 'b': 0x10}\"", "lab_tags: Ansible reads 0x10 and 16 on one line"),
    ],
)
def test_validate_asks_for_quotes_where_the_text_is_lost(tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    with pytest.raises(LabError, match=words):
        inputs._validate_hosts(tmp_path / name)
