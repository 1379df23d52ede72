"""Whether the host's CPUs or a PCIe link, and not the drive, may have been the limit of a load."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from ...module_utils.schema import display, pcie
from ...module_utils.schema.cpus import CpuUse, parse_list
from ...module_utils.schema.devices import Facts
from ...module_utils.schema.events import Figures, Point
from ...module_utils.schema.pcie import Hop, PciePath
from ..cautions import Caution, Code
from .columns import Row

COLUMNS = ("busiest_thread_pct", "busiest_cpu_pct", "link_pct")

_MAY_BE_THE_LIMIT = "the host may be the limit"
_MOST_BUSY_PCT = 90
# Threads that wake together wait a little for each other, even on CPUs that are idle for most of the time.
_MOST_WAITING_PCT = 25
_MOST_THROTTLED_PCT = 10
# A polling thread's work is counted without the completions that it finds by polling, which take up to the rest.
_MOST_WORKING_PCT = 70
_NOTABLE_INTERRUPTS_PCT = 10
# Each packet has about 24 bytes of its own, so data gets at most 91% of a link with payloads of 256 bytes, and 84%
# with 128. Commands, completions and acknowledgements take a little more.
_FULL_LINK_SHARE, _FULL_LINK_SHARE_OF_SMALL_PAYLOADS = 0.85, 0.78
_SMALL_PAYLOAD_BYTES = 128
_DIRECTIONS = ("read", "write")


@dataclass(frozen=True)
class CpuEvidence:
    """What is known of the CPUs under one job of one runner.

    `fio_pct` is fio's own figure for the mean of its `threads`, and `host_pct` is the use of all the host's CPUs.
    """

    use: CpuUse
    threads: int
    fio_pct: float | None
    host_pct: float | None


def check_mean_cpu(fio_pct: float | None, host_pct: float | None) -> Iterator[Caution]:
    """Judge an import or an older journal, which have only the means of fio's threads and of the host's CPUs."""
    for sign in (*_sign_of_busy_threads(fio_pct), *_sign_of_busy_host(host_pct)):
        yield Caution(Code.HOST_CPU, f"{sign}, so {_MAY_BE_THE_LIMIT}")


def check_cpus(evidence: list[CpuEvidence], *, kept_its_rate: bool = False) -> Iterator[Caution]:
    """Give the first sign of a lack of CPU, in any of the runners that made the load.

    A job that kept its rate was not limited in speed, and fio spins through short waits, so it counts only if it
    was kept from a CPU.
    """
    for one in evidence:
        signs = [*_signs_of_waiting(one)] if kept_its_rate else [*_signs_of_work(one), *_signs_of_waiting(one)]
        if signs:
            effect = "its latency may be the host's" if kept_its_rate else _MAY_BE_THE_LIMIT
            yield Caution(Code.HOST_CPU, f"{signs[0]}, so {effect}")
            return


def _signs_of_work(evidence: CpuEvidence) -> Iterator[str]:
    use, fio_pct = evidence.use, evidence.fio_pct or 0
    if use.polls:
        if _exceeds(use.working_pct, _MOST_WORKING_PCT):
            yield f"fio's threads spent {use.working_pct:.0f}% of their time on other work than polling"
        return
    yield from _sign_of_busy_threads(fio_pct)
    if _exceeds(use.busy_pct, _MOST_BUSY_PCT):
        has_many = _exceeds(use.interrupts_pct, _NOTABLE_INTERRUPTS_PCT)
        interrupts = f" ({use.interrupts_pct:.0f}% with interrupts)" if has_many else ""
        yield f"{_cpus_were(use.busy_cpus or '')} {use.busy_pct:.0f}% busy{interrupts}"
    # This needs no snapshot, and so holds for the shortest of steps.
    if use.cpus and (share := fio_pct * evidence.threads / len(parse_list(use.cpus))) > _MOST_BUSY_PCT:
        yield f"{_cpus_were(use.cpus)} {min(100, share):.0f}% busy with fio's threads"
    if _exceeds(use.thread_pct, _MOST_BUSY_PCT):
        yield f"a thread of fio ran or waited for a CPU for {use.thread_pct:.0f}% of the time"


def _signs_of_waiting(evidence: CpuEvidence) -> Iterator[str]:
    use = evidence.use
    if _exceeds(use.throttled_pct, _MOST_THROTTLED_PCT):
        yield f"fio's CPU quota ran out in {use.throttled_pct:.0f}% of its periods"
    if _exceeds(use.waiting_pct, _MOST_WAITING_PCT):
        yield f"a thread of fio waited for a CPU for {use.waiting_pct:.0f}% of the time"
    # Where the threads' own waits are not known, a busy host stands for them.
    if use.waiting_pct is None and not use.polls:
        yield from _sign_of_busy_host(evidence.host_pct)


def _sign_of_busy_threads(fio_pct: float | None) -> Iterator[str]:
    if _exceeds(fio_pct, _MOST_BUSY_PCT):
        yield f"fio's threads used {fio_pct:.0f}% of a core each"


def _sign_of_busy_host(host_pct: float | None) -> Iterator[str]:
    if _exceeds(host_pct, _MOST_BUSY_PCT):
        yield f"the host's CPUs were {host_pct:.0f}% busy"


def _exceeds(value: float | None, most: float) -> bool:
    return value is not None and value > most


def _cpus_were(cpus: str) -> str:
    return f"CPU {cpus} was" if cpus.isdigit() else f"CPUs {cpus} were"


@dataclass(frozen=True)
class Flow:
    """The data that a step of another test moved across a `hop` in one `direction`, between two times."""

    start: float
    end: float
    hop: Hop
    direction: str
    bytes_per_s: float


def list_flows(point: Point, start: float) -> Iterator[Flow]:
    """Yield the flows of a step on one drive, which was measured from `start` on."""
    for path in point.host.paths.values() if point.host else ():
        for direction in _DIRECTIONS:
            if moved := (point.figures or {}).get(f"{direction}_bytes_per_s"):
                yield from (Flow(start, start + (point.duration_s or 0), hop, direction, moved) for hop in path.hops)


def sum_flows(flows: Iterable[Flow], start: float, end: float) -> dict[tuple[Hop, str], float]:
    """Return the mean bytes a second within this time, by link and direction."""
    found: dict[tuple[Hop, str], float] = defaultdict(float)
    for flow in flows:
        if (shared_s := min(end, flow.end) - max(start, flow.start)) > 0:
            found[flow.hop, flow.direction] += flow.bytes_per_s * shared_s / (end - start)
    return found


@dataclass(frozen=True)
class LinkUse:
    """The `share` of a `hop` that data took in one `direction`, which is `read` or `write`."""

    hop: Hop
    direction: str
    share: float
    is_full: bool


def measure_links(
    figures: Figures,
    paths: Mapping[str, PciePath],
    conditions: Mapping[str, Facts],
    beside: Mapping[tuple[Hop, str], float],
) -> list[LinkUse]:
    """Return the use of the fullest link in each direction. `conditions` are those of each drive under the load.

    A volume's drives each move an equal part, and a link above several of them carries all their parts. Where a path
    was not read under load, the drive's conditions stand for it. `beside` is what other tests moved meanwhile.
    """
    crossing: Counter[Hop] = Counter()
    for name, facts in conditions.items():
        crossing.update(paths[name].hops if name in paths else _known_hops(name, facts))
    has_small_payloads = any(facts.get("pcie_payload_bytes") == _SMALL_PAYLOAD_BYTES for facts in conditions.values())
    full = _FULL_LINK_SHARE_OF_SMALL_PAYLOADS if has_small_payloads else _FULL_LINK_SHARE
    found = []
    for direction in _DIRECTIONS:
        if moved := figures.get(f"{direction}_bytes_per_s"):
            shares = {
                hop: (moved * count / len(conditions) + beside.get((hop, direction), 0)) / pcie.bytes_per_s(hop.link)
                for hop, count in crossing.items()
            }
            # A link that carried more than it can is not what it says, as in a virtual machine or over Thunderbolt.
            if possible := [hop for hop, share in shares.items() if share <= 1]:
                fullest = max(possible, key=shares.__getitem__)
                found.append(LinkUse(fullest, direction, shares[fullest], shares[fullest] >= full))
    return found


def _known_hops(drive: str, facts: Facts) -> list[Hop]:
    links = ((drive, facts.get("pcie_link")), (facts.get("pcie_uplink_address"), facts.get("pcie_uplink")))
    return [Hop(str(address), str(link)) for address, link in links if link]


def check_links(uses: list[LinkUse], figures: Figures) -> Iterator[Caution]:
    """A full link limits every job that moves data in its direction."""
    for use in uses:
        if use.is_full and figures.get(f"{use.direction}_bytes_per_s"):
            link = f"the PCIe link of {use.hop.address} ({use.hop.link})"
            text = f"{use.direction}s took {use.share:.0%} of {link}, so the link may be the limit"
            yield Caution(Code.LINK_LIMIT, text)


def check_peak(codes_of_the_peak: Collection[str]) -> Iterator[Caution]:
    """Near a peak that was not the drive's own, a load with a rate queues for the host or the link."""
    for code, limit in ((Code.HOST_CPU, "the host"), (Code.LINK_LIMIT, "a PCIe link")):
        if code in codes_of_the_peak:
            yield Caution(code, f"its rate is a share of a peak at which {limit} may have been the limit")


def columns(cpus: list[CpuEvidence], sampled_pct: float | None, links: list[LinkUse]) -> Row:
    """Return the highest of each figure that was measured."""
    measured: dict[str, list[float | None]] = {
        "host_cpu_pct": [one.host_pct for one in cpus] or [sampled_pct],
        "busiest_thread_pct": [one.use.thread_pct for one in cpus],
        "busiest_cpu_pct": [one.use.busy_pct for one in cpus],
        "link_pct": [round(100 * one.share, 1) for one in links],
    }
    return {name: max((one for one in values if one is not None), default=None) for name, values in measured.items()}


def check_errors(paths: Mapping[str, PciePath]) -> Iterator[Caution]:
    """A port that several drives share is named once."""
    counts = {key: count for path in paths.values() for key, count in path.errors.items()}
    found = []
    for key, count in counts.items():
        address, severity = key.split()
        found.append(f"{display.count(count, f'{severity} error')} at {address}")
    if found:
        yield Caution(Code.PCIE_ERRORS, f"the PCIe path reported {' and '.join(found)}")


def check_slow_link(facts: Facts) -> str | None:
    """Say how a drive's path was narrower than the drive's best, or return None if it was not."""
    own, above, best = (facts.get(key) for key in ("pcie_link", "pcie_uplink", "pcie_link_best"))
    if not (own and best) or pcie.bytes_per_s(str(above or own)) >= pcie.bytes_per_s(str(best)):
        return None
    if above:
        place = f"the PCIe link of {facts.get('pcie_uplink_address')}, above the drive,"
        return f"Slow link: {place} ran at {above}, and the drive can do {best}."
    return f"Slow link: the drive's PCIe link ran at {own}, and it can do {best}."
