import itertools

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.devices.layout import Layout
from ansible_collections.ssd.lab.plugins.module_utils.lab_error import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.campaigns.load import load
from ansible_collections.ssd.lab.plugins.plugin_utils.campaigns.model import Campaign
from ansible_collections.ssd.lab.plugins.plugin_utils.inputs import inventory, units

DRIVE = Layout("stock", 10**12, 512, "none", None, None)


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "mine.yml").write_bytes(text.encode(encoding))
        return load(str(tmp_path / "mine.yml")).campaign

    return read


def steps(campaign, workload, on_file=False):
    phases = campaign.tests[0].phases(campaign.all_workloads()[workload], DRIVE, on_file=on_file)
    return [
        (phase.name, step.threads, step.queue_depth, step.read_pct, step.ramp_s, step.shortest_s, step.longest_s)
        for phase in phases
        for step in phase.steps
    ]


@pytest.mark.parametrize("source", ["shipped", "defaults"])
def test_the_published_method(read, source):
    campaign = load("storagereview").campaign if source == "shipped" else read("tests: [{method: enterprise}]")
    assert campaign.tests[0].workloads == ["4k", "8k-70-30", "fileserver", "webserver"]
    assert not campaign.tests[0].is_shortened()
    hours = (0, 6 * 3600, 12 * 3600)
    assert steps(campaign, "4k") == [
        ("precondition", 16, 16, 0, *hours),
        ("measure", 16, 16, 0, 5, 65, 65),
        ("measure", 16, 16, 100, 5, 65, 65),
    ]
    for workload, preconditioning, measured in (("8k-70-30", 70, 70), ("fileserver", 80, 80), ("webserver", 0, 100)):
        sweep = [("measure", *load, measured, 5, 65, 65) for load in itertools.product((2, 4, 8, 16), repeat=2)]
        assert steps(campaign, workload) == [("precondition", 16, 16, preconditioning, *hours), *sweep]


def test_quick_is_storagereview_shortened():
    quick, full = load("quick").campaign, load("storagereview").campaign
    assert [(item.name, item.capacity) for item in full.formats] == [("stock", None), ("high-performance", "80%")]
    assert quick.formats == full.formats
    assert quick.tests[0].is_shortened()
    for workload in full.tests[0].workloads:
        assert [step[:4] for step in steps(quick, workload)] == [step[:4] for step in steps(full, workload)]
    assert steps(quick, "4k")[-1][4] == pytest.approx(0.1), "the ramp is a tenth of a short step"


@pytest.mark.parametrize(
    ("setting", "on_file", "fill"),
    [
        ("", True, [(1, 32)]),
        ("", False, []),
        ("fill: true", False, [(1, 32)]),
        ("fill: no", True, []),
        ("fill: {threads: 4, queue_depth: 8}", False, [(4, 8)]),
    ],
)
def test_fill(read, setting, on_file, fill):
    campaign = read(f"tests:\n- method: enterprise\n  {setting}")
    assert [step[1:3] for step in steps(campaign, "4k", on_file) if step[0] == "fill"] == fill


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
