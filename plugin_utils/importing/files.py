"""Finding fio's files by their content, and reading the runs in each."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ...module_utils.fio import groups, timeline
from ...module_utils.fio.metrics import DIRECTIONS
from ...module_utils.fio.output import Output
from ...module_utils.schema import display
from ...module_utils.schema.errors import LabError
from ..validation import limits
from . import wrapping
from .order import arrange
from .stated import Order
from .terse import TERSE_LINE, read_terse
from .text import Bounds, Report, read_reports

# A client adds the address of the server to the name of each log.
LOG_NAME = re.compile(
    r"(?P<name>.*)_(?P<kind>bw|iops|lat|clat|slat|clat_hist)(?:\.(?P<thread>\d{1,9}))?\.log(?:\.(?P<server>.+))?"
)

_HEAD_BYTES = 2**20
_LOG_LINE = re.compile(r"\d+, \d+, [012], \d+")
_JSON = re.compile(r'"(fio version|jobname)\\*"\s*:')
_REPORT = re.compile(r":\s\(groupid=\d+,\sjobs=\d+\)")
_HEADING = re.compile(r": \(g=\d+\): rw=")
_COMPRESSORS = {b"\x1f\x8b": "gzip", b"BZh": "bzip2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd"}

# For the name and the times of a job, the bytes that each job with those may have moved.
Marks = dict[object, set[Bounds]]


@dataclass(frozen=True)
class FioRun:
    """One run of fio. Only its JSON lists its options, and has figures that are not rounded.

    `origin` is the host or the task that stood before each of its lines.
    """

    source: Path
    output: Output
    is_json: bool
    origin: str | None = None


@dataclass
class Found:
    """The files to import. Those that were `named` must be readable, and any other can be `left_out` with a reason."""

    outputs: list[Path] = field(default_factory=list)
    logs: list[Path] = field(default_factory=list)
    named: set[Path] = field(default_factory=set)
    left_out: dict[Path, str] = field(default_factory=dict)

    def leave_out(self, path: Path, reason: str) -> None:
        if path in self.named:
            raise LabError(f"{path}: {reason}")
        self.left_out[path] = reason


def find(paths: list[Path]) -> Found:
    found, seen = Found(named={path for path in paths if not path.is_dir()}), set[Path]()
    for path in paths:
        if not path.exists():
            raise LabError(f"{path} does not exist")
        for file in _within(path) if path.is_dir() else [path]:
            if (real := file.resolve()) not in seen:
                seen.add(real)
                _sort(file, found)
            if len(found.outputs) > limits.IMPORTED_FILES:
                raise LabError(f"{path} has over the limit of {limits.IMPORTED_FILES:,} outputs; import a part")
    return found


def _within(folder: Path) -> list[Path]:
    """Return what a folder holds, without hidden folders such as .git and without runs that were made from it."""
    found = []
    for path in sorted(folder.iterdir()):
        is_own = path.name.startswith(".") or path.is_symlink() or ((path / "imported").is_dir() and _is_run(path))
        found += _within(path) if path.is_dir() and not is_own else [path]
    return found


def _is_run(folder: Path) -> bool:
    return (folder / "manifest.json").is_file()


def _sort(path: Path, found: Found) -> None:
    try:
        if not path.is_file():
            reason = "it is a hidden or linked folder, or a run" if path.is_dir() else "it is not a file"
        elif not path.stat().st_size:
            reason = "it is empty"
        elif LOG_NAME.fullmatch(path.name):
            found.logs.append(path)
            return
        elif path in found.named or not (reason := _why_not(path)):
            found.outputs.append(path)
            return
    except OSError as error:
        reason = f"it cannot be read: {error.strerror}"
    found.leave_out(path, reason)


def _why_not(path: Path) -> str:
    """Say why a file's beginning is not that of fio's output, or return nothing."""
    with path.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
    return _why_packed(head) or _why_not_in(wrapping.without_colours(_text(head)))


def _why_packed(data: bytes) -> str:
    name = next((name for magic, name in _COMPRESSORS.items() if data.startswith(magic)), None)
    return f"it is compressed with {name}; unpack it first with `{name} -d`" if name else ""


def _why_not_in(text: str) -> str:
    if any(mark.search(text) for mark in (_JSON, _REPORT, _HEADING, TERSE_LINE)):
        return ""
    if _LOG_LINE.match(text):
        return "it may be a log of fio's, but its name does not end like _bw.1.log, _iops.1.log or _lat.1.log"
    if text.startswith("2;"):
        return "it may be terse output of version 2, and only later versions are read"
    return "it holds no JSON, text report or terse output of fio's"


def runs_in(path: Path, order: Order | None, damages: list[str]) -> Iterator[FioRun]:
    """Yield a file's runs, and add to `damages` why any is left out.

    A run that fio printed in several formats is taken in the most exact, and one that was pasted twice is taken once.
    """
    if path.stat().st_size > limits.IMPORTED_BYTES:
        raise LabError(f"it is over the limit of {display.size(limits.IMPORTED_BYTES)}")
    data = path.read_bytes()
    if reason := _why_packed(data):
        raise LabError(reason)
    texts = wrapping.unwrap(_text(data))
    known: Marks = {}
    readers: dict[re.Pattern[str], Callable[[str], Iterator[Report]]] = {
        _JSON: lambda text: map(Report, timeline.runs(_noting(wrapping.documents(text), known))),
        _REPORT: read_reports,
        TERSE_LINE: lambda text: read_terse(text, order),
    }
    has_results = False
    with groups.expecting_fios_layout():
        for mark, read in readers.items():
            more_exact, taken = {key: set(amounts) for key, amounts in known.items()}, list[object]()
            for text, origin in (one for one in texts if mark.search(one.text)):
                in_other_texts = list(taken)
                for report in read(text):
                    has_results, jobs = True, timeline.listed(report.output.document)
                    _add(known, marks := _marks(report.output))
                    is_known = _are_among(marks, more_exact) or jobs[0].get("jobname") == timeline.ALL_CLIENTS.lower()
                    if report.is_dump or (more_exact and marks and is_known) or (origin, jobs) in in_other_texts:
                        continue
                    if report.damage:
                        damages.append(report.damage)
                        continue
                    taken.append((origin, jobs))
                    yield FioRun(path, arrange(report.output, order, is_json=mark is _JSON), mark is _JSON, origin)
    if not has_results:
        raise LabError(_why_not_in("\n".join(one.text for one in texts)) or "fio's report ends before any result")


def _noting(documents: Iterator[Output], known: Marks) -> Iterator[Output]:
    for one in documents:
        _add(known, _marks(one))
        yield one


def _add(known: Marks, marks: Marks) -> None:
    for key, amounts in marks.items():
        known.setdefault(key, set()).update(amounts)


def _are_among(marks: Marks, known: Marks) -> bool:
    return all(any(map(amount.meets, known.get(key, ()))) for key, amounts in marks.items() for amount in amounts)


def _marks(one: Output) -> Marks:
    """Return what tells a document's jobs from those of other runs, and is the same in all formats.

    Terse output before 3.27 gives the sum of `unified_rw_reporting` in the place of the reads.
    """
    found: Marks = {}
    for job in timeline.listed(one.document):
        read, write = (job.get(name, {}).get("runtime", 0) for name in ("read", "write"))
        is_unified = groups.MIXED in job and not any(name in job for name in DIRECTIONS)
        key = job.get("jobname"), job[groups.MIXED]["runtime"] if is_unified else read, write
        amounts = [_amount(job.get(name, {})) for name in ((groups.MIXED,) if is_unified else ("read", "write"))]
        found.setdefault(key, set()).add(Bounds(sum(one.low for one in amounts), sum(one.high for one in amounts)))
    return found


def _amount(side: groups.Side) -> Bounds:
    """Return the bytes that a direction may have moved. Text has its own bounds, and terse output has whole KiB."""
    if isinstance(bounds := side.get("bytes"), Bounds):
        return bounds
    moved = groups.bytes_moved(side) if "io_bytes" in side else 0
    return Bounds(moved, moved + 1024)


def _text(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), errors="replace")
