"""Reading fio's terse output, of versions 3 to 5, into the layout of its JSON.

Nothing marks where one run ends and the next begins. But a line has its share of its group's bandwidth, and the
counters of the disks, which are the same for a whole run. A client ends with the total of its servers.
"""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...module_utils.fio import groups
from ...module_utils.fio.groups import MIXED, Job, Side
from ...module_utils.fio.metrics import DIRECTIONS
from ...module_utils.fio.output import Output
from ...module_utils.fio.timeline import ALL_CLIENTS
from .stated import Order
from .text import FEWEST_IOPS_FOR_A_SIZE, MOST_DEPTHS_PCT, UNTIMED_SYNCS, Report, total_alone

TERSE_LINE = re.compile(r"(?<![\w.])\d;fio-")

_HEAD, _PERCENTILES = 5, 20
_DIRECTIONS = {3: ("read", "write"), 4: DIRECTIONS, 5: DIRECTIONS}
_FIELDS_OF_A_DIRECTION = {3: 41, 4: 41, 5: 47}
# After the directions come the use of the CPU, the shares of the depths and of the latencies, and the disks.
_CPU_FIELDS, _DEPTH_FIELDS, _LATENCY_FIELDS, _DISK_FIELDS = 5, 7, 22, 9
_MOST_THREADS = 4096
# The bytes are rounded down to KiB. Of fewer I/Os than these, they give a size only if it is a usual one.
_FEWEST_IOS = 32
_USUAL_KIB = {2**power for power in range(2, 21)}
# A job has a possible count for each second that it ran, and beyond this too many fit by chance.
_LONGEST_S = 1000
# fio takes its first sample of the bandwidth, and so has a share, only after this time.
_FIRST_SAMPLE_S = 1.0

_ONLY_TRIMS = (
    "the job {} did I/O that is neither reads nor writes, and terse output of version 3 has no figures of trims"
)
_MAY_TRIM = "terse output of version 3 would not show trims beside these writes"
_FEW_IOPS = "terse output rounds IOPS down to a whole number, so each job's are known only within 0.5"
_CLONES = "the lines of one name are taken for threads of one job; if they are separate runs, import with --jobs apart"
_SEPARATE = (
    "terse output does not show whether the jobs or servers beside this one in the file ran at the same time; "
    "if they did, import with --jobs together"
)


@dataclass(frozen=True)
class _Line:
    """`disks` has the counters of the first disk, if it had any I/O."""

    job: Job
    version: str
    disks: tuple[str, ...]
    notices: list[str]
    has_only_trims: bool
    is_beside_damage: bool = False

    @property
    def sides(self) -> dict[str, Side]:
        return {name: self.job[name] for name in (*DIRECTIONS, MIXED) if self.job.get(name, {}).get("runtime")}

    @property
    def has_share(self) -> bool:
        return any(side["has_share"] for side in self.sides.values())


def read_terse(text: str, order: Order | None) -> Iterator[Report]:
    lines: list[_Line] = []
    follows_damage = False
    for number, typed in enumerate(text.splitlines(), 1):
        if not (begins := TERSE_LINE.search(typed)):
            continue
        try:
            line = _parse(typed[begins.start() :].strip().split(";"))
        except (ValueError, LookupError, OverflowError):
            lines[-1:], follows_damage = [replace(one, is_beside_damage=True) for one in lines[-1:]], True
            yield Report(Output({}, []), f"line {number} of fio's terse output is cut short or damaged")
            continue
        line, follows_damage = replace(line, is_beside_damage=follows_damage), False
        if line.job["jobname"] == ALL_CLIENTS and line.has_only_trims:
            continue
        if line.job["jobname"] == ALL_CLIENTS:
            yield from _with_a_total(lines, line, order)
            lines = []
        elif line.has_only_trims:
            yield _report([[line]])._replace(damage=_ONLY_TRIMS.format(line.job["jobname"]))
        else:
            lines.append(line)
    yield from _runs(lines, order)


def _with_a_total(lines: list[_Line], total: _Line, order: Order | None) -> Iterator[Report]:
    """Yield the run of a client, whose servers are the last lines that add up to its total, after any earlier runs."""
    lacking_kib, first = _kib([total]), len(lines)
    while first and lacking_kib and _kib([lines[first - 1]]) <= lacking_kib:
        first -= 1
        lacking_kib -= _kib([lines[first]])
    # Each line's amounts are rounded down to KiB.
    if first == len(lines) or lacking_kib > sum(len(line.sides) for line in lines[first:]):
        damage = "the lines of fio's servers do not add up to their total, so some are missing or are status dumps"
        yield _report([lines])._replace(damage=damage) if lines else total_alone(_report([[total]]))
        return
    yield from _runs(lines[:first], order)
    servers: list[list[_Line]] = []
    for group in _groups(lines[first:]):
        if not servers or _is_next_server(servers[-1], group):
            servers.append([])
        servers[-1] += group
    yield _report(servers)


def _is_next_server(server: list[_Line], group: list[_Line]) -> bool:
    job = group[0].job
    is_again = any((line.job["jobname"], line.job["groupid"]) == (job["jobname"], job["groupid"]) for line in server)
    return bool(is_again or job["groupid"] < server[-1].job["groupid"])


def _kib(lines: list[_Line]) -> int:
    return sum(side["io_bytes"] for line in lines for side in line.sides.values()) // 1024


def _groups(lines: list[_Line]) -> list[list[_Line]]:
    """Join the lines that together make up the bandwidth of which each has its share."""
    found: list[list[_Line]] = []
    for line in lines:
        found.append([line])
        kib, longest_ms, wanted = Counter[str](), Counter[str](), dict[str, float]()
        for count in range(1, min(len(found), _MOST_THREADS) + 1):
            for one in found[-count]:
                for name, side in one.sides.items():
                    kib[name] += side["io_bytes"] // 1024
                    longest_ms[name] = max(longest_ms[name], side["runtime"])
                    wanted |= {name: side["group_kib_per_s"]} if side["group_kib_per_s"] else {}
            if found[-count][0].job["groupid"] != line.job["groupid"]:
                break
            # The group's rate is rounded down to KiB/s, and each line's amount to KiB.
            excess = [(kib[name] * 1000 / longest_ms[name] - rate, name) for name, rate in wanted.items()]
            if any(more > 1 + wanted[name] * 1e-4 for more, name in excess) or (not wanted and count > 1):
                break
            if wanted and all(more >= -count * 1000 / longest_ms[name] - wanted[name] * 1e-4 for more, name in excess):
                found[-count:] = [[one for group in found[-count:] for one in group]]
                break
    return found


def _runs(lines: list[_Line], order: Order | None) -> Iterator[Report]:
    runs: list[list[list[_Line]]] = []
    notices: list[list[str]] = []
    for group in _groups(lines):
        is_same = _is_same_run(runs[-1][-1], group[0]) if runs else False
        doubt = None
        if is_same is None and order is None:
            is_same = _are_short_clones(runs[-1][-1][-1], group[0])
            notices[-1].append(doubt := _CLONES if is_same else _SEPARATE)
        if is_same is None and order is Order.TOGETHER:
            # fio's client does not always print a total, and then its servers look like separate runs.
            runs[-1] += [[]] if _is_next_server(runs[-1][-1], group) else []
        elif not is_same:
            runs.append([[]])
            notices.append([doubt] if doubt else [])
        runs[-1][-1] += group
    for servers, own in zip(runs, notices, strict=True):
        yield _report(servers, own)._replace(damage=next(filter(None, map(_lacking_lines, servers)), None))


def _lacking_lines(run: list[_Line]) -> str | None:
    """Say so if a group may have had more jobs than there are lines."""
    if any(line.is_beside_damage and not line.has_share for line in run):
        return "the lines beside a damaged one may be only a part of their run"
    by_group: dict[tuple[int, str], list[Side]] = defaultdict(list)
    for line in run:
        for name, side in line.sides.items():
            by_group[line.job["groupid"], name].append(side)
    for (group, name), own in by_group.items():
        most_kib_per_s = sum(one["io_bytes"] // 1024 + 1 for one in own) * 1000 / max(one["runtime"] for one in own)
        if most_kib_per_s < max(one["group_kib_per_s"] for one in own) * 0.99:
            return f"the terse output lacks some of the lines that make up the {name} bandwidth of group {group}"
    return None


def _is_same_run(run: list[_Line], line: _Line) -> bool | None:
    """Tell whether a line goes on with a run, or return None if nothing shows it."""
    last = run[-1]
    if line.version != last.version or line.disks != last.disks:
        return False
    if line.disks:
        return bool(line.job["groupid"] >= last.job["groupid"])
    is_lacking = line.job["groupid"] == last.job["groupid"] and _lacking_lines(run)
    return True if is_lacking or line.job["groupid"] > last.job["groupid"] else None


def _are_short_clones(one: _Line, other: _Line) -> bool:
    is_short = all(groups.runtime_s(line.job) < _FIRST_SAMPLE_S and not line.has_share for line in (one, other))
    return is_short and all(one.job[key] == other.job[key] for key in ("jobname", "groupid"))


def _report(servers: list[list[_Line]], doubts: list[str] | None = None) -> Report:
    lines = [line for server in servers for line in server]
    jobs = [{**line.job, "port": port} for port, server in enumerate(servers) for line in server]
    notices = dict.fromkeys([*(doubts or ()), *(notice for line in lines for notice in line.notices)])
    return Report(Output({"fio version": lines[0].version, "jobs": jobs}, list(notices)))


def _parse(fields: list[str]) -> _Line:
    version = int(fields[0])
    count, width = sum("%=" in one for one in fields) // _PERCENTILES, _FIELDS_OF_A_DIRECTION[version]
    job: Job = {"jobname": fields[2], "groupid": int(fields[3]), "error": int(fields[4])}
    # `unified_rw_reporting` has one block in place of the directions, or one more behind them.
    names = (MIXED,) if count == 1 else _DIRECTIONS[version]
    rest = fields[_HEAD + count * width :]
    shares_pct = list(map(_number, rest[_CPU_FIELDS + _DEPTH_FIELDS :][:_LATENCY_FIELDS]))
    blocks = {name: fields[_HEAD + place * width :][:width] for place, name in enumerate(names)}
    # The shares of the latencies are of all directions together.
    is_alone = sum(block[3] != "0" for block in blocks.values()) == 1
    job |= {name: _side(block, shares_pct if is_alone else []) for name, block in blocks.items()}
    depths = rest[_CPU_FIELDS:][:_DEPTH_FIELDS]
    if len(depths) < _DEPTH_FIELDS or not all(one.endswith("%") for one in (*rest[:2], *depths)):
        raise ValueError("the use of the CPU or the depths are missing")
    job["usr_cpu"], job["sys_cpu"] = map(_number, rest[:2])
    disk = rest[_CPU_FIELDS + _DEPTH_FIELDS + _LATENCY_FIELDS :][:_DISK_FIELDS]
    has_disk = len(disk) == _DISK_FIELDS and disk[-1].endswith("%") and disk[1:3] != ["0", "0"]
    active = {name: job[name] for name in names if job[name]["runtime"]}
    depths_pct = sum(map(_number, depths))
    notices = {
        _MAY_TRIM: version == 3 and set(active) == {"write"},
        UNTIMED_SYNCS: depths_pct > MOST_DEPTHS_PCT and "write" in active,
        _FEW_IOPS: any(side["has_few_iops"] for side in active.values()),
    }
    has_only_trims = version == 3 and not active and not job["error"] and depths_pct > 0
    disks = tuple(disk[:-1]) if has_disk else ()
    return _Line(job, fields[1], disks, [notice for notice, holds in notices.items() if holds], has_only_trims)


def _number(text: str) -> float:
    if not math.isfinite(value := float(text.removesuffix("%"))) or not 0 <= value < 2**64:
        raise ValueError("it is no figure")
    return value


def _side(fields: list[str], shares_pct: list[float]) -> Side:
    """Read one direction. Its amounts are in KiB, and its latencies in microseconds."""
    kib, kib_per_s, iops, runtime = map(_number, fields[:4])
    # Old versions worked the rate out in units of 1,000 bytes.
    if runtime and abs(kib * 1000 / runtime - kib_per_s) > 1 + 1000 / runtime + kib_per_s * 0.03:
        raise ValueError("its bandwidth and its time do not make its bytes")
    listed = (one.split("%=") for one in fields[12 : 12 + _PERCENTILES])
    least, most, mean, stddev = (_number(one) * 1000 for one in fields[32:36])
    share_pct, mean_kib_per_s = map(_number, fields[38:40])
    means_ns = [_number(fields[place]) * 1000 for place in (6, 10, 34)]
    count = _count(int(kib) * 1024, iops, runtime / 1000, means_ns, shares_pct)
    ios = round((iops + 0.5) * runtime / 1000) if count is None else count
    has_few_iops = count is None and iops < FEWEST_IOPS_FOR_A_SIZE
    return {
        "io_bytes": int(kib) * 1024,
        "iops": iops,
        "runtime": runtime,
        "total_ios": ios,
        "has_few_iops": has_few_iops,
        "is_estimate": has_few_iops or (0 < ios < _FEWEST_IOS and kib / ios not in _USUAL_KIB),
        "lat_ns": {"min": least, "max": max(most, mean), "mean": mean, "stddev": stddev},
        "clat_ns": {"percentile": {percent: _number(value) * 1000 for percent, value in listed if _number(percent)}},
        # With a log of each I/O, the mean is that of single I/Os, and the share is cut off at 100%.
        "has_share": 0 < share_pct < 100 or 0 < mean_kib_per_s < kib_per_s * 1.1,
        "group_kib_per_s": mean_kib_per_s * 100 / share_pct if 0 < share_pct < 100 else 0,
    }


def _count(moved: int, iops: float, seconds: float, means_ns: list[float], shares_pct: list[float]) -> int | None:
    """Return the count of I/Os, if only one fits the line.

    fio rounds their rate down, which leaves a few counts. Latencies are whole nanoseconds, so the right count times a
    mean, which is printed to a thousandth, is whole too. So is the right count times the share of a range of latency.
    That settles small counts, and a usual size settles others.
    """
    if not seconds:
        return 0
    possible = range(max(1, math.ceil(iops * seconds - 1e-6)), math.ceil((iops + 1) * seconds - 1e-6))
    fitting = [count for count in possible if _gives_wholes(count, means_ns, 0.00051)] if seconds < _LONGEST_S else []
    if len(fitting) > 1:
        fitting = [count for count in fitting if _gives_wholes(count, [one / 100 for one in shares_pct], 0.0001)]
    if len(fitting) == 1:
        return fitting[0]
    of_usual_sizes = [moved >> power for power in range(9, 31) if not moved % 2**power and moved >> power in possible]
    return of_usual_sizes[0] if len(of_usual_sizes) == 1 and iops >= FEWEST_IOPS_FOR_A_SIZE else None


def _gives_wholes(count: int, factors: list[float], rounding: float) -> bool:
    return all(abs(count * factor - round(count * factor)) <= count * rounding for factor in factors)
