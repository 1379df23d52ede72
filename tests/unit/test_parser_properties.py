"""Whatever a parser is given, it returns a result or raises the error that users are shown."""

import copy
import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from ansible_collections.ssd.lab.plugins.module_utils import telemetry
from ansible_collections.ssd.lab.plugins.module_utils.schema import nvme
from ansible_collections.ssd.lab.plugins.module_utils.schema.devices import Readings
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.schema.events import End
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import datasheet, inventory, variables, vendors
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign.model import Campaign
from ansible_collections.ssd.lab.plugins.plugin_utils.fio import render
from ansible_collections.ssd.lab.plugins.plugin_utils.importing import files, logs, steps
from ansible_collections.ssd.lab.plugins.plugin_utils.importing.stated import Stated
from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb import settings as influxdb
from ansible_collections.ssd.lab.plugins.plugin_utils.results import store
from ansible_collections.ssd.lab.plugins.plugin_utils.results.columns import TABLES
from ansible_collections.ssd.lab.plugins.plugin_utils.run import folder, journals
from ansible_collections.ssd.lab.plugins.plugin_utils.traces import reading
from ansible_collections.ssd.lab.plugins.plugin_utils.traces.reading import TraceFile
from ansible_collections.ssd.lab.plugins.plugin_utils.validation import units, yaml_file
from ansible_collections.ssd.lab.plugins.plugin_utils.validation.models import validate
from rigs import program
from support import REPO
from support.playbooks import finish

seeded = settings(
    derandomize=True, max_examples=150, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
TYPED = st.lists(
    st.sampled_from([*"0179.,-% e²٣µ/", "k", "GB", "iB", "/s", "ms", "min", "h", "inf", "nan", "9" * 400]), max_size=6
).map("".join)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | TYPED
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=4,
)


def places(node, path=()):
    yield path
    for key, item in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield from places(item, (*path, key))


def spoiled(data, valid):
    """A copy with any one part replaced."""
    holder = node = [copy.deepcopy(valid)]
    *way, last = data.draw(st.sampled_from(list(places(holder))[1:]))
    for key in way:
        node = node[key]
    node[last] = data.draw(VALUES)
    return holder[0]


def damaged(data, text, pieces):
    start = data.draw(st.integers(0, len(text)))
    insert = data.draw(st.lists(st.sampled_from(pieces) | st.binary(max_size=3), max_size=4))
    return text[:start] + b"".join(insert) + text[start + data.draw(st.sampled_from([0, 1, 5, len(text)])) :]


@pytest.mark.parametrize(
    "parse",
    [units.size, units.seconds, units.percent, units.celsius, units.iops, units.bandwidth, datasheet.latency],
)
@seeded
@given(value=TYPED | SCALARS)
def test_a_quantity(parse, value):
    with suppress(ValueError):
        assert parse(value) >= 0


SOURCE = {"url": "https://example.com/a.zip", "checksum": "0" * 64}
DEVICE = {"name": "a", "serial": "S", "raw_capacity": "1TB", "vendor": "hgst", "claimed": {"read_iops": "1k"}}
GATES = [{"metric": "p99", "max": "1ms", "block_size": "4k"}, {"regression": "3%"}]
OWN = {"name": "own", "read_pct": 5, "block_size": {"4k": "90%", "8k": "10%"}, "fio_options": {"rate": "1m"}}
SHIPPED = [YAML(typ="safe").load(path) for path in sorted(REPO.glob("campaigns/*.yml"))]
DOCUMENTS = {
    "campaign": (
        lambda value, _: validate(Campaign, value, ""),
        [*SHIPPED, {**SHIPPED[0], "gates": GATES, "workloads": [OWN]}],
    ),
    "devices": (inventory.entries, [[DEVICE, {"name": "b", "wwn": "1", "driver": {"module": "m", "source": SOURCE}}]]),
    "influxdb": (influxdb.parse, [{"url": "http://localhost:1", "bucket": "b", "token": "t"}]),
    "share": (variables.parse_share, [{"address": "a", "clients": ["c"], "user": "u", "password": "p", "port": 1}]),
    "rivals": (datasheet.rivals, [[{"name": "r", "claimed": {"read_latency": "1ms", "endurance": "1PB"}}]]),
    "firmware": (variables.parse_firmware, [{"model": "m", "revision": "r", "source": SOURCE, "slot": 1}]),
    "vendor": (
        lambda value, _: validate(vendors.ProfileFile, value, ""),
        [{"name": "v", **YAML(typ="safe").load(path)} for path in sorted(REPO.glob("vendors/*.yml"))],
    ),
}


@pytest.mark.parametrize(("parse", "valid"), DOCUMENTS.values(), ids=DOCUMENTS)
@seeded
@given(data=st.data())
def test_a_document(parse, valid, data):
    with suppress(LabError):
        parse(spoiled(data, data.draw(st.sampled_from(valid))), "rig")


@seeded
@given(data=st.data())
def test_yaml(data):
    pieces = [
        b"&a ",
        b"*a",
        b"<<: ",
        b"? ",
        b"[",
        b"{",
        b"!!int ",
        b"!!timestamp ",
        b"!!set ",
        b"%YAML 9.9\n",
        b"\t",
        b"2026-13-45",
    ]
    with suppress(LabError):
        yaml_file.parse(damaged(data, b"a: {b: [1, 2.5], c: x}\nd:\n  - 0x1f\n", pieces), "file")


@pytest.fixture(scope="module")
def printed():
    options = ["--name=j", "--ioengine=null", "--size=1m", "--rw=randrw", "--bs=4k", "--output-format=json"]
    return finish([program("fio"), *options]).stdout


@seeded
@given(data=st.data())
def test_fio_output(printed, tmp_path, data):
    document = json.loads(printed)
    document["jobs"][0] = {
        key: value
        for key, value in document["jobs"][0].items()
        if not key.startswith(("latency", "iodepth", "trim", "sync"))
    }
    texts = (
        json.dumps(spoiled(data, document)),
        damaged(data, printed.encode(), [b'{"', b"}", b"[" * 5000]).decode(errors="replace"),
    )
    for text in texts:
        (tmp_path / "file").write_text(text, errors="replace")
        import_steps(tmp_path / "file")


def import_steps(path):
    with suppress(LabError):
        for run in files.runs_in(path, None, []):
            assert (
                json.dumps([(step.total, step.jobs) for step in steps.find_steps(run)], default=vars, allow_nan=False)
                != "[]"
            )


@pytest.mark.parametrize("name", ["normal.txt", "terse.txt"])
@seeded
@given(data=st.data())
def test_fios_text(tmp_path, name, data):
    pieces = [b";", b"\n", b"0", b"=", b"k", b"nan", b"9" * 400, b"-1", b"%="]
    (tmp_path / name).write_bytes(damaged(data, (REPO / "tests/cases" / name).read_bytes(), pieces))
    import_steps(tmp_path / name)


@seeded
@given(
    windows=st.lists(st.tuples(st.integers(0, 10**6), st.integers(-4, 4)), min_size=3, max_size=30),
    threads=st.integers(1, 3),
)
def test_a_logs_intervals_are_the_sum_of_its_threads(tmp_path_factory, windows, threads):
    folder = tmp_path_factory.mktemp("logs")
    lines = [f"{1000 * number + stray}, {iops}, 1, 0, 0\n" for number, (iops, stray) in enumerate(windows, 1)]
    for thread in range(1, threads + 1):
        (folder / f"a_iops.{thread}.log").write_text("".join(lines))
    (step,) = logs.attach([], files.find([folder]), Stated())
    assert [one.figures["write_iops"] for one in step.intervals] == [iops * threads for iops, _ in windows]


@seeded
@given(data=st.data(), kind=st.sampled_from(["bw", "iops", "lat"]), size=st.sampled_from([b"0", b"4096"]))
def test_a_log(tmp_path_factory, data, kind, size):
    folder = tmp_path_factory.mktemp("logs")
    valid = b"".join(b"%d, 100, 0, %s, 0\n" % (time, size) for time in (250, 500, 750))
    (folder / f"a_{kind}.1.log").write_bytes(damaged(data, valid, [b",", b"-", b"\n", b"0", b"9" * 30]))
    found = files.find([folder])
    assert logs.attach([], found, Stated()) or found.left_out


TRACES = {
    **{path.name: path.read_bytes() for path in sorted(REPO.glob("tests/cases/trace-*")) if "percpu" not in path.name},
    "a.csv": b"1,host,0,Read,8192,4096,1\n2,host,0,Write,0,512,1\n",
    "a.spc": b"0,20941264,8192,W,0.551706\n0,20939840,8192,R,0.554041\n",
    "a.log": b"fio version 3 iolog\n0 f add\n0 f open\n5 f read 0 4096\n9 f write 4096 4096\n",
    "a.txt": b"  8,0    1        1     0.000000000   697  D   W 223490 + 8 [kjournald]\n",
}


@seeded
@given(data=st.data(), name=st.sampled_from(list(TRACES)))
def test_a_trace(tmp_path, data, name):
    (tmp_path / name).write_bytes(
        damaged(data, TRACES[name], [b",", b"-", b"\n", b"nan", b"1e999", b"9" * 30, b"\x1f\x8b"])
    )
    with suppress(LabError):
        assert reading.scan(TraceFile(file=str(tmp_path / name))).ios > 0


@seeded
@given(data=st.data())
def test_stored_results(tmp_path, data):
    row = ",".join(
        {int: "1", float: "1.5", bool: "true", str: "a"}.get(kind, "2026-01-01T00:00:00")
        for kind in TABLES["telemetry"].values()
    )
    table = f"{','.join(TABLES['telemetry'])}\n{row}\n".encode()
    (tmp_path / "telemetry.csv").write_bytes(damaged(data, table, [b",", b'"', b"\n", b"\r"]))
    with suppress(LabError):
        list(store.read(folder.RunFolder(tmp_path), "telemetry"))
    with suppress(LabError):
        folder.parse(damaged(data, b'{"format_version": 1, "run_id": "a"}', [b"[" * 5000, b"null"]), "file")
    event = journals.parse(damaged(data, b'{"kind": "end", "time": 1, "status": "ok"}\n', [b"\0", b"}\n"]))
    assert event is None or isinstance(event, End)


@seeded
@given(page=st.binary(min_size=512, max_size=512) | st.binary(max_size=20), number=TYPED)
def test_readings(page, number):
    found = {**nvme.smart(page), **nvme.ocp(page)}
    found |= telemetry.parse_vendor_output(f"t={number}", Readings([], {"temperature_c": "t=(.*)"}, 70))
    assert json.dumps(found, allow_nan=False)


@seeded
@given(data=st.data())
def test_a_job_template(data):
    template = damaged(data, b"[{{ name }}]\nrate_iops=5\n", [b"{{", b"{%", b"[", b"\n", b"=", b"filename=/x", b"$"])
    with suppress(ValueError):
        job = render.job(template.decode(errors="replace"), "step", {"filename": "/given"}, {}).text(
            "step", 1, ["/given"]
        )
        assert [line for line in job.splitlines() if line.startswith("filename")] == ["filename=/given"]
