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
from .text import Report, read_reports

# A client adds the address of the server to the name of each log.
LOG_NAME = re.compile(
    r"(?P<name>.*)_(?P<kind>bw|iops|lat|clat|slat|clat_hist)(?:\.(?P<thread>\d{1,9}))?\.log(?:\.(?P<server>.+))?"
)

_HEAD_BYTES = 2**20
_LOG_LINE = re.compile(r"\d+, \d+, [012], \d+")
_JSON = re.compile(r'"(fio version|jobname)\\*"\s*:')
_REPORT = re.compile(r":\s\(groupid=\d+,\sjobs=\d+\)")
_HEADING = re.compile(r": \(g=\d+\): rw=")


@dataclass(frozen=True)
class FioRun:
    """One run of fio. Only its JSON lists its options, and has figures that are not rounded."""

    source: Path
    output: Output
    is_json: bool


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
        return _why_not_in(wrapping.without_colours(_text(stream.read(_HEAD_BYTES))))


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
    texts = wrapping.unwrap(_text(path.read_bytes()))
    known: set[object] = set()
    readers: dict[re.Pattern[str], Callable[[str], Iterator[Report]]] = {
        _JSON: lambda text: map(Report, timeline.runs(_noting(wrapping.documents(text), known))),
        _REPORT: read_reports,
        TERSE_LINE: lambda text: read_terse(text, order),
    }
    has_results = False
    with groups.expecting_fios_layout():
        for mark, read in readers.items():
            more_exact, taken = set(known), list[object]()
            for text in filter(mark.search, texts):
                in_other_texts = list(taken)
                for report in read(text):
                    has_results, jobs = True, timeline.listed(report.output.document)
                    known |= (marks := _marks(report.output))
                    is_known = marks <= more_exact or jobs[0].get("jobname") == timeline.ALL_CLIENTS.lower()
                    if report.is_dump or (more_exact and marks and is_known) or jobs in in_other_texts:
                        continue
                    if report.damage:
                        damages.append(report.damage)
                        continue
                    taken.append(jobs)
                    yield FioRun(path, arrange(report.output, order, is_json=mark is _JSON), is_json=mark is _JSON)
    if not has_results:
        raise LabError(_why_not_in("\n".join(texts)) or "fio's report ends before any result")


def _noting(documents: Iterator[Output], known: set[object]) -> Iterator[Output]:
    for one in documents:
        known |= _marks(one)
        yield one


def _marks(one: Output) -> set[object]:
    """Return what tells a document's jobs from those of other runs, and is the same in all formats.

    Terse output before 3.27 gives the sum of `unified_rw_reporting` in the place of the reads.
    """
    found: set[object] = set()
    for job in timeline.listed(one.document):
        read, write = (job.get(name, {}).get("runtime", 0) for name in ("read", "write"))
        is_unified = groups.MIXED in job and not any(name in job for name in DIRECTIONS)
        found.add((job.get("jobname"), job[groups.MIXED]["runtime"] if is_unified else read, write))
    return found


def _text(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), errors="replace")
