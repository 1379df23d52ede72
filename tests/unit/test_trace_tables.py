"""Trace tables as spreadsheets and scripts save them give the right I/Os, or a refusal that names the cause."""

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.traces import reading
from ansible_collections.ssd.lab.plugins.plugin_utils.traces.reading import TraceFile
from support import REPO

QUOTED = REPO / "tests/cases/trace-quoted-thousands.csv"
NAMED = {"time": "time", "time_unit": "ms", "kind": "op", "offset": "offset", "size": "size"}
NUMBERED = {"time": 1, "time_unit": "ms", "kind": 2, "offset": 3, "size": 4}
HEADER = "time,op,offset,size\n"
SEMICOLONS = HEADER.replace(",", ";")
MSR_ROW = "128166372000000000,hm,0,Read,4096,8192,1331\n"


def read(folder, content, layout=None):
    path = folder / "trace"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    trace = reading.scan(TraceFile(file=str(path), format=layout))
    return [one[:4] for one in reading.events(path, trace.format, trace.action, trace.layout)]


def test_quoted_thousands_are_read_whole(tmp_path):
    ios = read(tmp_path, QUOTED.read_bytes())
    assert (len(ios), sum(size for *_, size in ios)) == (12, 122_880)
    assert ios[0] == (1_577_808_000_000_626_000, "write", 1_052_672, 4096)


SAVED = {
    "quoted thousands": (HEADER + '0.5,R,"1,052,672","4,096"\n"1,250.5",W,512,"65,536"\n', NAMED),
    "quoted thousands without a header": ('"0.5",R,"1,052,672","4,096"\n"1,250.5",W,512,"65,536"\n', NUMBERED),
    "points for thousands": (SEMICOLONS + "0,5;R;1.052.672;4.096\n1.250,5;W;512;65.536\n", NAMED),
    "spaces for thousands": (SEMICOLONS + "0,5;R;1\xa0052\xa0672;4 096\n1 250,5;W;512;65'536\n", NAMED),
    "quoted decimal commas": (HEADER + '"0,5",R,1052672,4096\n"1250,500",W,512,65536\n', NAMED),
    "floating point": (HEADER + "5e-01,R,1052672.0,4.096000e+03\n1.2505E+03,W,512.0,65536.0\n", NAMED),
    "separators in quotes": ('"a; b",' + HEADER + '"x, ""y""",0.5,R,1052672,4096\n,1250.5,W,512,65536\n', NAMED),
    "an unnamed index": ("\ttime\top\toffset\tsize\n0\t0.5\tR\t1052672\t4096\n1\t1250.5\tW\t512\t65536\n", NAMED),
    "padding": (HEADER + '0.5 , R , "1052672", 4096 ,,\n,,,\n\n1250.5,W,512,65536,\n', NAMED),
    "aligned with spaces": ("  0.5 R   1052672  4096 \n1250.5\tW  512 65536\n", NUMBERED),
    "carriage returns": ("time,op,offset,size\r0.5,R,1052672,4096\r1250.5,W,512,65536\r", NAMED),
    "joined files": (f"\ufeff{HEADER}0.5,R,1052672,4096\r\n\ufeff{HEADER}1250.5,W,512,65536", NAMED),
    "a header in a comment": ("# Exported\n# time op size offset\n0.5 R 4096 1052672\n1250.5 W 65536 512\n", NAMED),
    "a name in Latin-1": (b"0.5,R,1052672,4096,caf\xe9\n1250.5,W,512,65536,caf\xe9\n", NUMBERED),
    "optional columns": ("0,2056,4096,R,0.0005,Alpha/NT\n0,1,65536,W,1.2505\n", None),
}  # fmt: skip


@pytest.mark.parametrize("form", SAVED)
def test_each_way_of_saving_a_table_gives_the_same_ios(tmp_path, form):
    assert read(tmp_path, *SAVED[form]) == [(500_000, "read", 1_052_672, 4096), (1_250_500_000, "write", 512, 65_536)]


def test_a_first_row_of_quoted_thousands_is_no_header(tmp_path):
    ios = read(tmp_path, 'R,"8,192","4,096"\nW,0,512\n', {"kind": 1, "offset": 2, "size": 3})
    assert ios == [(0, "read", 8192, 4096), (0, "write", 0, 512)]


REFUSED = [
    (QUOTED.read_text().replace('"', ""), None,
     "line 2 is malformed: it has 13 columns, where its header has 5. The likely cause is a thousands separator"),
    (MSR_ROW + MSR_ROW.replace("8192", "8,192"), None, "line 2 is malformed: it has 8 columns, where the layout msr"),
    (MSR_ROW.replace("4096", "4,096"), None, "4,096 looks like one number"),
    ("0,R,0,512\n1,R,8,192,512\n", NUMBERED, "line 2 is malformed: it has 5 columns, where the first row has 4"),
    ("0 R 0 512\n1 R 8 192 512\n", NUMBERED, "The likely cause is a space in a number"),
    ("0,R,8,192,512\n1,R,4,096,512\n", NUMBERED, "line 2 is malformed: 4,096,512 looks like one number"),
    ("time,op,offset,size,note\n0,R,0,4,096,\n", NAMED, "line 2 is malformed: 4,096 looks like one number"),
    ("0,8,512,r,0,250000\n", "spc", "line 1 is malformed: it has 6 columns"),
    ("time,op,offset,size,latency\n0,R,4096,77\n", NAMED, "line 2 is malformed: it has 4 columns, where 5 are"),
    ('0,R,0,512,"a\n1,R,0,512,b\n2,R,0,512,c"\n', NUMBERED, "line 1 is malformed: a quote is not closed"),
    (HEADER + '0,R,"8"192,512\n', NAMED, "line 2 is malformed: its quotes are not those of CSV"),
    (SEMICOLONS + "250.000;R;0;512\n", NAMED, "the point in the timestamp '250.000' could be a thousands separator"),
    (HEADER + '"1,250",R,0,512\n', NAMED, "the comma in the timestamp '1,250' could be a thousands separator"),
    ("0;4.400;4.096;r;0,000000\n", None, "the point in the offset '4.400' could be a thousands separator"),
    (SEMICOLONS + "0;R;0;4,096\n", NAMED, "the size is not a whole number; if '4,096' has a thousands separator"),
    (HEADER + "1.250,R,0,512\n1.250.000,R,0,512\n", NAMED, "line 3 is malformed: the timestamp '1.250.000' does not"),
    (HEADER + '0,R,"40,96,000",512\n', NAMED, "line 2 is malformed: the offset is not a whole number"),
    (MSR_ROW.replace("128166372000000000", "1.28166E+17"), None, "'1.28166E+17' lacks its last digits"),
    ("#VALUE!,R,0,512\n1,R,0,512\n", NUMBERED, "line 1 is malformed: the timestamp is not a number"),
    ("n/a,R,n/a,n/a\n1,R,0,512\n", NUMBERED, "line 1 is malformed: the offset is not a whole number"),
    ("time,op,offset,size,Size\n0,R,0,8,4096\n", NAMED, "it has 2 columns named 'size'"),
    ("Monday,,,\n0,R,0,512\n", NUMBERED, "line 1 is malformed: it is no header of 4 columns; if it is a title"),
    ("Timestamp,Host,Disk,Type,Length,Offset,Latency\n" + MSR_ROW, "msr", "this header has others"),
    ("Timestamp,Host,Disk,Type,Offset,Size (KiB),Latency\n" + MSR_ROW, "msr", "this header has others"),
    ("When,Host,Disk,Op,Queue,Start,Length,Latency\n" + MSR_ROW.replace("d,", "d,1,"), "msr", "this header has others"),
    (MSR_ROW.encode("utf-16"), None, "it is not text in UTF-8"),
    (MSR_ROW.encode("utf-16"), "msr", "it is not text in UTF-8"),
]  # fmt: skip


@pytest.mark.parametrize(("content", "layout", "message"), REFUSED, ids=[message for *_, message in REFUSED])
def test_a_table_that_could_be_misread_is_refused(tmp_path, content, layout, message):
    with pytest.raises(LabError) as refusal:
        read(tmp_path, content, layout)
    assert message in str(refusal.value)


def test_a_header_with_names_of_its_own_is_read_by_position(tmp_path):
    ((_, *io),) = read(tmp_path, "When,Host,Disk,Type,Start,Bytes,Latency\n" + MSR_ROW)
    assert io == ["read", 4096, 8192]
