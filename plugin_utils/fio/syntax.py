"""The language of fio's job files: sections, options, variables, numbers, mixes of sizes and the names of engines."""

from __future__ import annotations

import ast
import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ..validation import limits

# These engines have one I/O in flight for each thread, whatever `iodepth` says.
SYNCHRONOUS_ENGINES = ("sync", "psync", "vsync", "pvsync", "pvsync2", "mmap")
QUEUING_ENGINES = ("io_uring", "libaio", "aio", "posixaio", "windowsaio", "solarisaio")
BLOCK_ENGINES = (*SYNCHRONOUS_ENGINES, *QUEUING_ENGINES)
# These go through the page cache, unless a job says `direct=1`.
BUFFERED_ENGINES = (*BLOCK_ENGINES, "splice")
DEFAULT_ENGINE = "psync"
# The engines that exist on one system only.
ENGINE_SYSTEMS = {"windowsaio": "windows", "libaio": "linux", "io_uring": "linux", "io_uring_cmd": "linux"}

DEFAULT_BLOCK_SIZE = 4096

_ALIASES = {
    "readwrite": "rw",
    "blocksize": "bs",
    "blocksize_range": "bsrange",
    "blockalign": "ba",
    "io_limit": "io_size",
    "fileoffset": "offset",
    "timeout": "runtime",
    "wait_for_previous": "stonewall",
    "nr_files": "nrfiles",
    "fill_fs": "fill_device",
    "iomem": "mem",
    "ratemin": "rate_min",
    "ratecycle": "rate_cycle",
    "allrandrepeat": "randrepeat",
    "disable_bw_measurement": "disable_bw",
    "fdp_pli": "plids",
    "fdp_pli_select": "plid_select",
    "data_placement": "dataplacement",
    "blocksize_unaligned": "bs_unaligned",
    "ss": "steadystate",
    "ss_dur": "steadystate_duration",
    "ss_ramp": "steadystate_ramp_time",
    "ss_interval": "steadystate_check_interval",
}
_SECONDS = {"us": 1e-6, "usec": 1e-6, "ms": 1e-3, "msec": 1e-3, "s": 1, "sec": 1, "m": 60, "h": 3600, "d": 86400}
_VARIABLE = re.compile(r"\$\{([^${}]*)\}")
_LONGEST_MESSAGE = 400
_SIZE = re.compile(r"(\d{1,18}) *(?:([kmgtp])(i?))?b?", re.ASCII)
_KEYWORD = re.compile(r"\$(pagesize|mb_memory|ncpus)")
_OF_TIMES = ("runtime", "ramp_time", "startdelay", "thinktime", "thinktime_spin", "max_latency", "latency_target")
_LONGEST_EXPRESSION, _HIGHEST_POWER = 100, 64
_OPERATORS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.Pow: operator.pow,
}
# A run keeps a job file as one text, in which these comments stand around the lines of each file that it includes.
_INCLUDED, _END_OF_INCLUDED = "; included from ", "; end of the included lines"
_MOST_INCLUDED = 100


class LineNumber(NamedTuple):
    """A line of a job file. One that it includes is `within` other files, each with its name and a line of its own."""

    number: int
    within: tuple[tuple[str, int], ...] = ()

    def __str__(self) -> str:
        return str(self.number) + "".join(f" ({name}, line {number})" for name, number in self.within)


@dataclass(frozen=True)
class Option:
    """`name` is the first of fio's names for it. `value` is as it was typed, and None for a flag without one."""

    name: str
    value: str | None
    line: LineNumber


@dataclass(frozen=True)
class JobSection:
    """A job, with its own options and those of the [global] sections before it. Of one given twice, it has the last."""

    name: str
    line: LineNumber
    options: dict[str, Option] = field(default_factory=dict)


class LineError(ValueError):
    def __init__(self, line: LineNumber, problem: str) -> None:
        if len(problem) > _LONGEST_MESSAGE:
            problem = f"{problem[: _LONGEST_MESSAGE // 2]}...{problem[-_LONGEST_MESSAGE // 2 :]}"
        super().__init__(f"line {line}: {problem}")


def canonical(name: str) -> str:
    """Return the first of fio's names for an option."""
    return _ALIASES.get(name, name)


def with_includes(text: str, read: Callable[[str], str]) -> str:
    """Return a job file with the lines of each file that it includes. `read` gives such a file's text by its name."""
    lines, count, place = text.split("\n"), 0, 0
    while place < len(lines):
        if found := re.fullmatch(r"include\s+(.+)", _without_comment(lines[place])):
            if (count := count + 1) > _MOST_INCLUDED:
                raise ValueError(f"it includes files more than {_MOST_INCLUDED} times; does {found[1]} include itself?")
            lines[place : place + 1] = [_INCLUDED + found[1], *read(found[1]).split("\n"), _END_OF_INCLUDED]
        place += 1
    return "\n".join(lines)


def _without_comment(line: str) -> str:
    return re.split("[;#]", line)[0].strip()


def _number_lines(text: str) -> Iterator[tuple[LineNumber, str]]:
    names, numbers = list[str](), [0]
    for line in text.split("\n"):
        if line == _END_OF_INCLUDED and names:
            del names[-1], numbers[-1]
            continue
        numbers[-1] += 1
        if line.startswith(_INCLUDED):
            names.append(line.removeprefix(_INCLUDED))
            numbers.append(0)
        else:
            yield LineNumber(numbers[0], tuple(zip(names, numbers[1:], strict=True))), _without_comment(line)


def sections(text: str, variables: Mapping[str, str]) -> list[JobSection]:
    """Return the jobs. A file with only [global] is one job, as it is to fio when a `--name` is given with it.

    To fio, any section whose name begins with "global" is such a one.

    Each job repeats the global options, and each ${NAME} repeats a variable, so a small file can stand for gigabytes.
    What it stands for is therefore counted before it is made.
    """
    jobs: list[JobSection] = []
    shared: dict[str, Option] = {}
    shared_lengths: dict[str, int] = {}
    current, length = None, 0
    for number, line in _number_lines(text):
        if line.startswith("["):
            if not line.endswith("]"):
                raise LineError(number, "a section's name must end in ]")
            name = line[1:-1].strip()
            is_global = line.startswith("[global")
            if not is_global:
                jobs.append(JobSection(name, number, dict(shared)))
                length += sum(shared_lengths.values())
            current = shared if is_global else jobs[-1].options
        elif line:
            if current is None:
                raise LineError(number, f"{line[:40]!r} stands before the first section")
            name, equals, value = (part.strip() for part in line.partition("="))
            name = canonical(name)
            current.pop(name, None)
            current[name] = Option(name, value if equals else None, number)
            filled = len(line) + 1 + sum(len(variables.get(found[1], "")) for found in _VARIABLE.finditer(value))
            length += filled
            if current is shared:
                shared_lengths[name] = filled
        _check_limits(number, len(jobs), length)
    return [JobSection("job", min(one.line for one in shared.values()), shared)] if shared and not jobs else jobs


def _check_limits(line: LineNumber, jobs: int, length: int) -> None:
    if jobs > limits.JOBS_OF_A_FILE:
        raise LineError(line, f"it has more than the limit of {limits.JOBS_OF_A_FILE:,} jobs")
    if length > limits.JOB_FILE_CHARACTERS:
        raise LineError(
            line,
            "with its [global] options counted for each job and its variables filled in, "
            f"it has more than the limit of {limits.JOB_FILE_CHARACTERS:,} characters",
        )


def substituted(value: str, variables: Mapping[str, str]) -> str:
    """Fill in each ${NAME}. The environment is never read."""

    def filled(found: re.Match[str]) -> str:
        if found[1] not in variables:
            raise ValueError(f"{found[0]} has no value; give it one in the workload's `variables`")
        return variables[found[1]]

    return _VARIABLE.sub(filled, value).strip()


def evaluated(name: str, value: str, keywords: Mapping[str, int]) -> str:
    """Fill in fio's keywords, such as $ncpus, and do its arithmetic.

    fio calculates a value that has a keyword, and each part of a list that stands in parentheses.
    """
    value, count = _KEYWORD.subn(lambda found: str(keywords[found[1]]), value)
    if count and re.search(r"[-+*/]", value):
        return _calculate(value, is_time=name in _OF_TIMES)
    parts = (part.strip() for part in value.split(","))
    calculated = (_calculate(part, is_time=name in _OF_TIMES) if part.startswith("(") else part for part in parts)
    return ",".join(calculated) if "(" in value else value


def _calculate(expression: str, *, is_time: bool) -> str:
    """Divide as fio does, without a remainder. Times with units are calculated in microseconds."""

    def in_full(found: re.Match[str]) -> str:
        return str(round(seconds(found[0]) * 1e6) if is_time else size(found[0]))

    def value_of(node: ast.expr) -> float:
        if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
            return node.value
        if not isinstance(node, ast.BinOp) or type(node.op) not in _OPERATORS:
            raise SyntaxError
        left, right = value_of(node.left), value_of(node.right)
        if isinstance(node.op, ast.Pow) and max(right, math.log2(abs(left) or 1)) > _HIGHEST_POWER:
            raise OverflowError
        return _OPERATORS[type(node.op)](left, right)

    # fio applies a unit to all that comes before it in a term, and cuts a fraction before it does.
    if re.search(r"[/^.] *\d+ *[a-z]", expression, re.IGNORECASE):
        raise ValueError(f"fio's arithmetic gives a unit after / or ^, or on a fraction, another meaning: {expression}")
    try:
        plain, units = re.subn(r"\b\d+ *[a-z]+\b", in_full, expression.lower())
        if len(expression) > _LONGEST_EXPRESSION:
            raise OverflowError
        number = int(value_of(ast.parse(plain.replace("^", "**"), mode="eval").body))
    except (SyntaxError, ArithmeticError, TypeError):
        raise ValueError(f"{expression!r} cannot be calculated; ssdlab takes numbers with + - * / and ^") from None
    return f"{number}us" if is_time and units else str(number)


def size(text: str, kb_base: int = 1024) -> int:
    """Read a number as fio does. Unless `kb_base` is 1000, k is 1024, and Ki is 1000."""
    text = text.strip().lower()
    if re.fullmatch("0x[0-9a-f]{1,15}", text):
        return int(text, 16)
    if not (found := _SIZE.fullmatch(text)):
        problem = f"{text!r} is not a whole number or a size, such as 4k or 10g"
        if re.fullmatch(r"\w+( *[*+] *\w+)+", text):
            problem += f"; fio does arithmetic only with one of its keywords, or in parentheses, as in ({text})"
        raise ValueError(problem)
    base: int = kb_base if not found[3] else 1000 if kb_base == 1024 else 1024
    return int(int(found[1]) * base ** " kmgtp".index(found[2] or " "))


def parse_size_range(text: str, kb_base: int = 1024) -> tuple[int, int]:
    """Return the least and the greatest size of a `bsrange`, such as 4k-64k. A single size is both."""
    ends = [size(end, kb_base) for end in re.split("[-:]", text.rstrip("-:"))]
    return min(ends), max(ends)


def parse_size_mix(text: str, kb_base: int = 1024) -> dict[int, int]:
    """Return the percent of each size in a `bssplit` or in the label `size_mix`, such as 4k/70:64k/30.

    As in fio, sizes without a share divide what the others leave, and the shares need not add up to 100.
    """
    pairs = [part.partition("/")[::2] for part in text.split(":") if part]
    shares = [count(share, least=0, most=100) if share else None for _, share in pairs]
    rest = max(0, 100 - sum(filter(None, shares))) // (shares.count(None) or 1)
    mix: dict[int, int] = {}
    for (typed, _), share in zip(pairs, shares, strict=True):
        block_size = size(typed, kb_base)
        mix[block_size] = mix.get(block_size, 0) + (rest if share is None else share)
    return mix


def format_size_mix(mix: Mapping[int, int]) -> str:
    """Return the value of `bssplit`, which is also the label `size_mix`."""
    return ":".join(f"{block_size}/{share}" for block_size, share in mix.items())


def split_by_direction(text: str) -> list[str]:
    """Return the parts of a value for reads, writes and trims. An empty part stands for fio's default.

    The last part that is given also holds for the directions after it.
    """
    parts = [part.strip() for part in text.split(",")]
    return [parts[min(place, len(parts) - 1)] for place in range(3)]


def count(text: str, *, least: int = 1, most: int) -> int:
    if not least <= (number := size(text)) <= most:
        raise ValueError(f"{text} is not from {least} to {most:,}")
    return number


def seconds(text: str, bare_unit: str = "s") -> float:
    found = re.fullmatch(r"(\d{1,12}) *([a-z]*)", text.strip().lower(), re.ASCII)
    if not found or (found[2] or bare_unit) not in _SECONDS:
        raise ValueError(f"{text!r} is not a time, such as 500ms, 60s or 10m")
    return int(found[1]) * _SECONDS[found[2] or bare_unit]
