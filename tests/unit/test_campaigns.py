import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.schema.layout import Layout
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import inventory
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign.model import Campaign
from ansible_collections.ssd.lab.plugins.plugin_utils.methods.base import MethodContext
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.loading import load
from ansible_collections.ssd.lab.plugins.plugin_utils.validation import units

DRIVE = Layout("stock", 10**12, 512, "none", None, None)


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "mine.yml").write_bytes(text.encode(encoding))
        return load(str(tmp_path / "mine.yml")).campaign

    return read


def fills(campaign, on_file):
    phases = campaign.tests[0].phases(MethodContext("4k", campaign.all_workloads(), DRIVE, on_file))
    steps = [step for phase in phases for step in phase.steps if phase.name == "fill"]
    return [(job.threads, job.queue_depth) for step in steps for job in step.jobs]


@pytest.mark.parametrize(
    ("setting", "on_file", "fill"),
    [
        ("", True, [(1, 32)]),
        ("", False, [(1, 32)]),
        ("fill: {when: files}", False, []),
        ("fill: true", False, [(1, 32)]),
        ("fill: no", True, []),
        ("fill: {threads: 4, queue_depth: 8}", False, [(4, 8)]),
    ],
)
def test_fill(read, setting, on_file, fill):
    campaign = read(f"tests:\n- method: enterprise\n  {setting}")
    assert fills(campaign, on_file) == fill


def test_a_resolved_campaign_reads_back_unchanged(read):
    campaign = read(
        """
        engine: libaio
        fio_options: {rate_iops: 5, hipri: }
        formats: [stock, {name: a, capacity: 12.5%}, {name: b, capacity: 1.6TB}, {name: c, overprovisioning: 0.5%}]
        workloads: [{name: mine, read_pct: 67%, block_size: {4k: 60%, 8 KiB: 40}}]
        tests: [{method: Enterprise, workloads: mine, threads: 4, fio_options: {rate_iops: 9}}]
        """
    )
    (test,) = campaign.tests
    assert (campaign.name, test.engine, test.fio_options) == ("mine", "libaio", {"rate_iops": "9", "hipri": "1"})
    again = Campaign.model_validate_json(campaign.model_dump_json())
    assert again.model_dump() == campaign.model_dump()


def test_a_soak_measures_one_load_each_second_for_three_days():
    campaign = load("soak").campaign
    phases = campaign.tests[0].phases(MethodContext("soak", campaign.all_workloads(), DRIVE, False))
    (step,) = (step for phase in phases if phase.name == "measure" for step in phase.steps)
    assert (step.runtime_s, step.interval_s) == (72 * 3600, 1)
    assert [gate.metrics for gate in campaign.gates] == [["longest_stall"], ["max"], ["consistency"]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(read, encoding):
    assert read("name: é\u200dx\r\ntests:\r\n  - method: enterprise\r\n", encoding).name == "é\u200dx"


TEST = "tests: [{method: enterprise}]\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a campaign is a mapping"),
        ("name: x", "tests: is required"),
        ("tests: []", "tests: must not be empty"),
        ("tests: [4k]", "tests[0]: must be a mapping"),
        ("tests: [", "not valid YAML"),
        (TEST + TEST, 'line 2: not valid YAML: found duplicate key "tests"'),
        (TEST + "fromats: []", "unknown key 'fromats'; did you mean 'formats'?"),
        ("tests: [{method: enterprize}]", "tests[0]: unknown method 'enterprize'; did you mean 'enterprise'?"),
        ("tests: [{step: 1s}]", "tests[0]: `method` is required"),
        (
            "tests: [{method: enterprise, precondition: {durration: 1h}}]",
            "tests[0].precondition: unknown key 'durration'; did you mean 'duration'?",
        ),
        ("tests: [{method: enterprise, step: soon}]", "tests[0].step: 'soon' is not a duration"),
        ("tests: [{method: enterprise, step: 0}]", "tests[0].step: must be greater than or equal to 0.1"),
        ("tests: [{method: enterprise, threads: [2, 0]}]", "tests[0].threads[1]: must be greater"),
        ("tests: [{method: enterprise, threads: true}]", "tests[0].threads[0]: must be a whole number"),
        ("tests: [{method: enterprise, fill: maybe}]", "tests[0].fill: must be a valid boolean"),
        ("tests: [{method: enterprise, precondition: {max_duration: 1h}}]", "is less than duration"),
        ("tests: [{method: enterprise, workloads: [webservr]}]", "did you mean 'webserver'?"),
        ("tests: [{method: enterprise, formats: [hp]}]", "tests[0].formats: unknown format 'hp'; choose from stock"),
        (TEST + "formats: [{name: a}, {name: a}]", "'a' is listed more than once"),
        (TEST + "formats: [{name: a, capacity: 80}]", "formats[0].capacity: 80 is under 1MiB"),
        (TEST + "formats: [{name: a, capacity: 220%}]", "at most 200%"),
        (TEST + "formats: [{name: a, overprovisioning: 0.36}]", "could mean 36% or 0.36%"),
        (TEST + "formats: [{name: a, capacity: 1GB, overprovisioning: 5%}]", "not both"),
        (
            TEST + "workloads: [{name: w, read_pct: 50, block_size: {4k: 60, 8k: 30}}]",
            "workloads[0].block_size: the shares of the size mix add up to 90%, not 100%",
        ),
        (TEST + "workloads: [{name: w, read_pct: 50, block_size: 4kB}]", "4000 bytes is not a multiple of 512"),
        (TEST + "workloads: [{name: 4k, read_pct: 50, block_size: 4k}]", "is a built-in workload"),
        ("tests: [{method: enterprise, until: saturated}]", "`until` belongs in `precondition`"),
        ("tests: [{method: enterprise, precondition: {until: saturated, rule: band}}]", "cannot go with"),
        ("tests: [{method: enterprise, precondition: {read_pct: 100}}]", "precondition.read_pct: must be less"),
        ("tests: [{method: burst, repeats: 0}]", "tests[0].repeats: must be greater"),
        ("tests: [{method: burst, queue_depths: [1, 1]}]", "queue_depths: the value 1 is listed more than once"),
        ("tests: [{method: snia-iops, profile: cloud}]", "tests[0].profile: must be 'enterprise' or 'client'"),
        ("tests: [{method: snia-iops, min_rounds: 9, max_rounds: 8}]", "max_rounds (8) is less than min_rounds"),
        ("tests: [{method: snia-iops, workloads: [4k]}]", "unknown key 'workloads'"),
        ("tests: [{method: snia-hir, step: soon}]", "tests[0].step: 'soon' is not a duration"),
        ("tests: [{method: replay, traces: [absent.csv]}]", "absent.csv does not exist"),
        ("tests: [{method: replay, traces: [synthetic]}]", "did you mean 'synthetic-mail'?"),
        ("tests: [{method: replay, traces: [a/x.csv, b/x.csv.gz]}]", "the name 'x' is listed more than once"),
        (TEST + "engine: external:/tmp/own.so", "engine: must be 'auto'"),
        (TEST + "job_template: absent.j2", "absent.j2 cannot be read"),
    ],
)
def test_one_message_names_the_file_and_the_key(read, text, message):
    with pytest.raises(LabError) as refusal:
        read(text)
    (line,) = str(refusal.value).splitlines()
    assert "mine.yml: " in line
    assert message in line


def test_an_unknown_campaign_names_the_nearest():
    with pytest.raises(LabError, match="did you mean 'storagereview'"):
        load("storage-review")


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [
        (units.size, "4K", 4096),
        (units.size, "4 KiB", 4096),
        (units.size, "512b", 512),
        (units.size, "1.6TB", 1_600_000_000_000),
        (units.size, "2048GiB", 2**41),
        (units.seconds, "1h30m", 5400),
        (units.seconds, "90 min", 5400),
        (units.seconds, "250ms", 0.25),
        (units.seconds, 60, 60),
        (units.percent, "36 %", 36),
    ],
)
def test_units(parse, text, value):
    assert parse(text) == value


@pytest.mark.parametrize(
    ("device", "message"),
    [
        ({"name": "a"}, "give exactly one of serial, wwn, path, file; found none"),
        ({"name": "a", "serial": "S", "path": "/dev/x"}, "found serial and path"),
        ({"name": "a", "serial": 83}, "put it in quotes"),
        ({"name": "a", "file": "/x"}, "`file` and `size` go together"),
        ({"name": "a", "file": "x.img", "size": "1GB"}, "must be a full path"),
        ({"name": "a", "file": "/x", "size": "1,600 GB"}, "is not a size"),
        ({"name": "a", "serial": "S", "destroydata": True}, "did you mean 'destroy_data'?"),
        ({"name": "a\nb", "serial": "S"}, "one line"),
    ],
)
def test_a_bad_device_names_the_host_and_the_key(device, message):
    with pytest.raises(LabError, match=r"^host rig1: lab_devices\[0\]") as refusal:
        inventory.entries([device], "rig1")
    assert message in str(refusal.value)


def test_destroy_data_as_the_text_false_is_false():
    assert not inventory.entries([{"name": "a", "serial": "S", "destroy_data": "false"}], "rig1")[0].destroy_data
