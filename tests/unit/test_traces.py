import gzip
import struct
import subprocess
import sys

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.schema.layout import Layout
from ansible_collections.ssd.lab.plugins.plugin_utils.traces import facts, iolog, reading
from rigs import program
from support import MIB, REPO

# Microseconds from the start, kind, offset and size.
IOS = [(0, "read", 4096, 8192), (1500, "write", 2**40, 512), (2_000_000, "read", 512, 65536)]
IOLOG_2 = """fio version 2 iolog
/mnt/a file add
/mnt/a file open
/mnt/a file read 4096 8192
/mnt/a file wait 1500 0
/mnt/a file write 1099511627776 512
/mnt/a file trim 0 4096
/mnt/a file sync 0 0
/mnt/a file wait 1998500 0
/mnt/a file read 512 65536
/mnt/a file close
"""
IOLOG_3 = """fio version 3 iolog
1 /dev/x add
2 /dev/x open
10 /dev/x read 4096 8192
1510 /dev/x write 1099511627776 512
1600 /dev/x trim 0 4096
1700 /dev/x datasync 0 0
2000010 /dev/x read 512 65536
"""
MSR = """128166372000000000,hm,0,Read,4096,8192,1331
128166372000015000,hm,0,Write,1099511627776,512,22
128166372020000000,hm,0,Read,512,65536,9
"""


def blktrace(order="<", stages=(1, 7, 8)):
    """Each request as queued, issued and completed, among a note, a discard and a flush."""
    categories = {"read": 1 << 16, "write": 2 << 16, "trim": 1 << 29 | 2 << 16, "flush": 4 << 16 | 2 << 16}
    requests = [*IOS[:2], (1600, "trim", 0, 4096), (1700, "flush", 0, 0), IOS[2]]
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
    "blkparse text": lambda: blkparse(blktrace()),
    "blkparse text, only issued": lambda: blkparse(blktrace(stages=[7])),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("kind", TRACES)
def test_every_format_gives_the_same_ios(tmp_path, kind, pack):
    path = tmp_path / "any name"
    path.write_bytes(pack(TRACES[kind]()))
    trace = facts.scan(path)
    assert (trace.format, trace.reads, trace.writes, trace.span_s) == (kind.split(",")[0], 2, 1, 2)
    assert (trace.sizes, trace.extent, trace.synthetic) == ({512: 1, 8192: 1, 65536: 1}, 2**40 + 512, False)
    assert trace.left_out == ({} if "MSR" in kind else {"trim": 1, "flush": 1})
    events = [one for one in reading.events(path, trace.format, trace.action) if one.kind in ("read", "write")]
    assert [((one.time_ns - events[0].time_ns) // 1000, *one[1:4]) for one in events] == IOS


def test_a_log_that_fio_wrote(tmp_path, fio):
    job = "--name=j --filename=data --size=1m --rw=randrw --bs=8k --write_iolog=log"
    subprocess.run([fio, *job.split()], cwd=tmp_path, check=True, capture_output=True)
    trace = facts.scan(tmp_path / "log")
    assert (trace.ios, trace.read_bytes + trace.write_bytes, trace.extent) == (128, MIB, MIB)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "it is empty"),
        (b"hello\n", "line 1 ('hello') begins none of the formats"),
        (b"fio version 2 iolog\n/x add\n", "holds no reads or writes"),
        (IOLOG_2.replace("write", "wrote").encode(), "line 6 is malformed: the action is not read"),
        (IOLOG_3.replace("1510 ", "soon ").encode(), "line 5 is malformed: the timestamp is not a whole number"),
        (IOLOG_3.encode() + b"2000011 /dev/x", "line 9 is malformed: it needs a file"),
        (MSR.replace(",512,22", ",-512,22").encode(), "line 2 is malformed: the size is not a whole number"),
        (MSR.replace("65536", "9999999999").encode(), "line 3 is malformed: an I/O of 9,999,999,999 bytes is over"),
        (MSR.encode()[:-12], "line 3 is malformed: it has 5 columns"),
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
        facts.scan(tmp_path / "trace")
    assert message in str(refusal.value)


def test_offsets_and_sizes_are_fitted_to_the_device(tmp_path):
    path = tmp_path / "trace"
    path.write_text(f"{MSR}128166372020000001,hm,1,Write,{2 * MIB - 512},6000,9\n")
    trace = facts.scan(path)
    replay = iolog.Replay(trace.ios, trace.bytes_by_sector[4096], 4096)
    iolog.write(reading.events(path, trace.format, "Q"), replay, Layout("stock", MIB, 4096, "none"), tmp_path)
    lines = [line.split() for line in (tmp_path / "1-of-1.iolog").read_text().splitlines()[3:]]
    fitted = [("read", 4096, 8192), ("write", 0, 4096), ("read", 0, 65536), ("write", MIB - 8192, 8192)]
    assert [(kind, int(offset), int(size)) for _, kind, offset, size in lines] == fitted
    assert (replay.total_bytes, trace.sources) == (sum(size for *_, size in fitted), 2)


def test_the_shipped_trace():
    trace = facts.scan(REPO / "traces/synthetic-mail.csv.gz")
    assert (trace.reads / trace.ios, trace.synthetic) == (0.95, True)


CONVERT = """
import sys
from pathlib import Path
from ansible_collections.ssd.lab.plugins.module_utils.schema.layout import Layout
from ansible_collections.ssd.lab.plugins.plugin_utils.traces import facts, iolog, store
source, run = map(Path, sys.argv[1:])
trace = facts.scan(source)
store.keep(run, source, trace)
store.pack(run, trace, [iolog.Replay(trace.ios, 0, 4096)], Layout("stock", 2**40, 512, "none"), run / "input.zip")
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
