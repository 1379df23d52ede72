import gzip
import struct
import subprocess
import sys

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.schema.layout import Layout
from ansible_collections.ssd.lab.plugins.plugin_utils.traces import reading, store
from ansible_collections.ssd.lab.plugins.plugin_utils.traces.reading import TraceFile
from ansible_collections.ssd.lab.plugins.plugin_utils.validation.models import validate
from rigs import program
from support import MIB, REPO

# Microseconds from the start, kind, offset and size.
IOS = [(0, "read", 4096, 8192), (15_000, "write", 2**40, 512), (2_000_000, "read", 512, 65536)]
IOLOG_2 = """fio version 2 iolog
/mnt/a file add
/mnt/a file open
/mnt/a file read 4096 8192
/mnt/a file wait 15 0
/mnt/a file write 1099511627776 512
/mnt/a file trim 0 4096
/mnt/a file sync 0 0
/mnt/a file wait 2000 0
/mnt/a file read 512 65536
/mnt/a file close
"""
IOLOG_3 = """fio version 3 iolog
1 /dev/x add
2 /dev/x open
10 /dev/x read 4096 8192
15010 /dev/x write 1099511627776 512
16000 /dev/x trim 0 4096
17000 /dev/x datasync 0 0
2000010 /dev/x read 512 65536
"""
MSR = """128166372000000000,hm,0,Read,4096,8192,1331
128166372000150000,hm,0,Write,1099511627776,512,22
128166372020000000,hm,0,Read,512,65536,9
"""


def scan(path, **how):
    return reading.scan(validate(TraceFile, {"file": str(path), **how}, "campaign"))


def blktrace(order="<", stages=(1, 7, 8)):
    """Each request as queued, issued and completed, among a note, a discard and a flush."""
    categories = {"read": 1 << 16, "write": 2 << 16, "trim": 1 << 29 | 2 << 16, "flush": 4 << 16 | 2 << 16}
    requests = [*IOS[:2], (16_000, "trim", 0, 4096), (17_000, "flush", 0, 0), IOS[2]]
    records = [(0, 0, 0, 1 << 26, b"fio".ljust(16, b"\0"))]
    for us, kind, offset, size in requests:
        records += [
            (us * 1000 + stage, offset // 512, size, categories[kind] | 1 << 24 | stage, b"") for stage in stages
        ]
    return b"".join(
        struct.pack(f"{order}IIQQIIIIIHH", 0x65617407, number, *fields, 77, 8 << 20, 0, 0, len(extra)) + extra
        for number, (*fields, extra) in enumerate(records)
    )


def blkparse(binary):
    return subprocess.run([program("blkparse"), "-i", "-"], input=binary, capture_output=True, check=True).stdout


TRACES = {
    "fio iolog v2": IOLOG_2.encode,
    "fio iolog v3": IOLOG_3.encode,
    "MSR Cambridge CSV": MSR.encode,
    "MSR Cambridge CSV, from a spreadsheet": lambda: (
        f"Timestamp,Hostname,DiskNumber,Type,Offset,Size,ResponseTime\n{MSR}\n".replace("\n", "\r\n").encode(
            "utf-8-sig"
        )
    ),
    "blktrace": blktrace,
    "blktrace, big-endian": lambda: blktrace(">"),
    "blktrace, only issued": lambda: blktrace(stages=[7]),
    "blktrace, only completed": lambda: blktrace(stages=[8]),
    "blkparse text, only completed": lambda: blkparse(blktrace(stages=[8])),
    "MSR Cambridge CSV, with tabs": MSR.replace(",", "\t").encode,
    "MSR Cambridge CSV, with semicolons": MSR.replace(",", ";").encode,
    "blkparse text": lambda: blkparse(blktrace()),
    "blkparse text, only issued": lambda: blkparse(blktrace(stages=[7])),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("kind", TRACES)
def test_every_format_gives_the_same_ios(tmp_path, kind, pack):
    path = tmp_path / "any name"
    path.write_bytes(pack(TRACES[kind]()))
    trace = scan(path)
    assert (trace.format, trace.reads, trace.writes, trace.span_s) == (kind.split(",")[0], 2, 1, 2)
    assert (trace.sizes, trace.extent, trace.synthetic) == ({512: 1, 8192: 1, 65536: 1}, 2**40 + 512, False)
    assert trace.left_out == ({} if "MSR" in kind else {"trim": 1, "flush": 1})
    events = [one for one in reading.events(path, trace.format, trace.action) if one.kind in ("read", "write")]
    assert [((one.time_ns - events[0].time_ns) // 1000, *one[1:4]) for one in events] == IOS


def test_a_log_that_fio_wrote(tmp_path, fio):
    job = "--name=j --filename=data --size=1m --rw=randrw --bs=8k --write_iolog=log"
    subprocess.run([fio, *job.split()], cwd=tmp_path, check=True, capture_output=True)
    trace = scan(tmp_path / "log")
    assert (trace.ios, trace.read_bytes + trace.write_bytes, trace.extent) == (128, MIB, MIB)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "it is empty"),
        (b"hello\n", "line 1 ('hello') begins none of the formats"),
        (b"fio version 2 iolog\n/x add\n", "holds no reads or writes"),
        (IOLOG_2.replace("write", "wrote").encode(), "line 6 is malformed: the action is not read"),
        (IOLOG_3.replace("15010 ", "soon ").encode(), "line 5 is malformed: the timestamp is not a whole number"),
        (IOLOG_3.encode() + b"2000011 /dev/x", "line 9 is malformed: it needs a file"),
        (MSR.replace(",512,22", ",-512,22").encode(), "line 2 is malformed: the size is not a whole number"),
        (MSR.replace("65536", "9999999999").encode(), "line 3 is malformed: an I/O of 9,999,999,999 bytes is over"),
        (MSR.encode()[:-12], "line 3 is malformed: it has 4 columns"),
        (MSR.encode() + b"1" * 100_000, "line 4 is malformed: it is too long"),
        (b"8,0 3 1 0.000000000 697 Q W 8 + 8 [a]\n8,0 3 2 0.1 697 Q W 16 + x [a]\n", "line 2 is malformed: its range"),
        (b"8,0 3 1 0.000000000 697 Q W 8 + 8 [a]\n8,0 3 2\n", "line 2 is malformed: it is not in blkparse's"),
        (blktrace()[:-5], "record 16 is malformed: it is cut short"),
        (blktrace()[:64] + bytes(48), "record 2 is malformed"),
        (gzip.compress(MSR.encode())[:-12], "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_refused_with_its_place(tmp_path, content, message):
    (tmp_path / "trace").write_bytes(content)
    with pytest.raises(LabError, match=f"^{tmp_path}/trace") as refusal:
        scan(tmp_path / "trace")
    assert message in str(refusal.value)


def test_offsets_and_sizes_are_fitted_to_the_device(tmp_path):
    path = tmp_path / "trace"
    path.write_text(f"{MSR}128166372020000001,hm,1,Write,{2 * MIB - 512},6000,9\n")
    trace = scan(path)
    replay = store.Replay(trace.ios, trace.bytes_by_sector[4096], 4096)
    store.write_logs(reading.events(path, trace.format, "Q"), replay, Layout("stock", MIB, 4096, "none"), tmp_path)
    lines = [line.split() for line in (tmp_path / "1-of-1.iolog").read_text().splitlines()[3:]]
    fitted = [("read", 4096, 8192), ("write", 0, 4096), ("read", 0, 65536), ("write", MIB - 8192, 8192)]
    assert [(kind, int(offset), int(size)) for _, kind, offset, size in lines] == fitted
    assert (replay.total_bytes, trace.sources) == (sum(size for *_, size in fitted), 2)


CASES = REPO / "tests/cases"
PUBLISHED = {
    "alibaba.csv": ("Alibaba", 4.75),
    "tencent.csv": ("Tencent CBS", 4),
    "spc.spc": ("SPC", 4.75),
    "systor.csv": ("SYSTOR", 4.75),
    "disksim.trace": ("DiskSim, in nanoseconds", 4.75),
    "fiu.txt": ("FIU", 4.75),
    "cloudphysics.csv": ("CloudPhysics", 4),
    "completions-only.txt": ("blkparse text", 4.75),
    "percpu.blktrace.0": ("blktrace", 4.75),
    "percpu.blktrace.1": ("blktrace", 4.75),
    "short-msr.csv": ("MSR Cambridge CSV", 0.475),
}


def ios_of(path, trace):
    return [one[1:4] for one in reading.events(path, trace.format, trace.action, trace.layout)]


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_same_twenty_ios_in_each_published_layout(name, tmp_path):
    path, plain = CASES / f"trace-{name}", CASES / "trace-short-msr.csv"
    trace = scan(path)
    assert (trace.format, trace.span_s) == PUBLISHED[name]
    assert (trace.reads, trace.read_bytes, trace.writes, trace.write_bytes) == (15, 81_920, 5, 40_960)
    store.keep(tmp_path, path, trace)
    assert ios_of(store.copy_in(tmp_path, trace), trace) == ios_of(plain, scan(plain))


def test_a_version_2_log_has_the_pace_at_which_fio_plays_it(tmp_path):
    assert scan(CASES / "trace-wait-ms.iolog").span_s == 2
    (tmp_path / "disk").write_bytes(bytes(16 * MIB))
    job = ["--name=j", f"--read_iolog={CASES / 'trace-wait-ms.iolog'}", "--ioengine=null", "--output-format=terse"]
    fields = subprocess.check_output([program("fio"), *job], cwd=tmp_path, text=True).split(";")
    assert 1000 < int(fields[8]) < 4000


def test_a_wild_timestamp_is_named_and_matters_only_with_recorded_timing(bench):
    test = {"method": "replay", "traces": [str(CASES / "trace-wild-timestamp.txt")]}
    with pytest.raises(LabError, match=r"the time jumps by .* at line 20, and the rest of the trace spans 4.5 s"):
        bench.plan({**test, "timing": "recorded"})
    assert bench.plan(test).tests


@pytest.mark.parametrize(("requests", "first_ns"), [(None, 1), ("queued", 1), ("issued", 7), ("completed", 8)])
def test_the_stage_of_the_requests_can_be_chosen(tmp_path, requests, first_ns):
    (tmp_path / "trace").write_bytes(blktrace())
    trace = scan(tmp_path / "trace", requests=requests)
    assert next(reading.events(tmp_path / "trace", trace.format, trace.action)).time_ns == first_ns


OWN = {"kind": "Op", "offset": "LBA", "offset_unit": "4k", "size": 4, "time": 1, "time_unit": "ms", "skip": "D"}


@pytest.mark.parametrize(
    ("text", "layout", "expected"),
    [
        ("When;Op;LBA;Bytes\n0,5;R;2;512\n1;D;0;1\n2,5;w;3;1024\n", OWN, [("read", 8192, 512), ("write", 12288, 1024)]),
        ("Size,Offset,IOType,LUN,Response,Timestamp\n512,8,R,1,,1600000000.000\n1,2,,1,,1600000000.001\n"
         "1024,9,W,1,,1600000000.002\n", None, [("read", 8, 512), ("write", 9, 1024)]),
        ("0.5 0 8 1 1\n2.5 0 9 2 0\n", None, [("read", 4096, 512), ("write", 4608, 1024)]),
        ("7,R,8,512,0\n7,W,9,1024,2000\n", "alibaba", [("read", 8, 512), ("write", 9, 1024)]),
    ],
)  # fmt: skip
def test_a_table_is_read_by_its_layout(tmp_path, text, layout, expected):
    (tmp_path / "trace").write_text(text)
    trace = scan(tmp_path / "trace", format=layout)
    assert [one for one in ios_of(tmp_path / "trace", trace) if one[0] in ("read", "write")] == expected
    assert trace.span_s == 0.002


@pytest.mark.parametrize(
    ("text", "how", "message"),
    [
        ("1600000000,8,8,1,1\n1600000001,16,8,0,0\n", {}, "could be tencent or disksim; name it"),
        ("7,R,8,512,31\n", {}, "begins none of the formats"),
        ("a,b,c,d,e\n0,8,512,r,0.1\n", {}, "begins none of the formats"),
        (MSR.replace("128166372000150000", "#VALUE!"), {}, "line 2 is malformed: the timestamp"),
        (MSR, {"format": "mrs"}, "unknown format 'mrs'"),
        (MSR, {"format": "spc"}, "line 1 is malformed"),
        (MSR, {"format": OWN}, "it is no header with a column 'Op'"),
        (MSR, {"format": {**OWN, "time_unit": None}}, "give `time` and `time_unit` together"),
        (MSR, {"requests": "issued"}, "`requests` is for blktrace"),
    ],
)
def test_a_layout_is_never_guessed(tmp_path, text, how, message):
    (tmp_path / "trace").write_text(text)
    with pytest.raises(LabError) as refusal:
        scan(tmp_path / "trace", **how)
    assert message in str(refusal.value)


def test_the_shipped_trace():
    trace = scan(REPO / "traces/synthetic-mail.csv.gz")
    assert (trace.reads / trace.ios, trace.synthetic) == (0.95, True)


CONVERT = """
import sys
from pathlib import Path
from ansible_collections.ssd.lab.plugins.module_utils.schema.layout import Layout
from ansible_collections.ssd.lab.plugins.plugin_utils.traces import reading, store
from ansible_collections.ssd.lab.plugins.plugin_utils.traces.reading import TraceFile
source, run = map(Path, sys.argv[1:])
trace = reading.scan(TraceFile(file=str(source)))
store.keep(run, source, trace)
store.pack(run, trace, [store.Replay(trace.ios, 0, 4096)], Layout("stock", 2**40, 512, "none"), run / "input.zip")
print(trace.ios, Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


def test_memory_does_not_grow_with_the_trace(tmp_path, request):
    """`--trace-ios=10000000` measures the size that the manual speaks of."""
    peaks = []
    for count in (1000, request.config.getoption("--trace-ios")):
        with gzip.open(tmp_path / "trace.gz", "wt", compresslevel=1) as stream:
            stream.writelines(f"{n},h,0,Read,{n * 7919 * 4096},{512 * (1 + n % 256)},1\n" for n in range(count))
        command = [sys.executable, "-c", CONVERT, tmp_path / "trace.gz", tmp_path]
        ios, kib = map(int, subprocess.check_output(command, env={"PYTHONPATH": REPO / "collections"}).split())
        assert ios == count
        peaks.append(kib * 1024 / 1e6)
    print(f"peak memory {peaks[0]:.0f} MB, and {peaks[1]:.0f} MB for {count:,} I/Os")
    assert peaks[1] < min(200, peaks[0] + 4)
