"""Which CPUs each of fio's threads gets.

The runners that start together each deal out the same cores in the same way, and so need not talk to each other.

The runner pins a thread while fio waits at the hold, and does not use fio's `cpus_allowed`. With that, the next step's
threads would fill their buffers and load their traces on the very cores that are being measured.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from ..platform.cpu_records import Cpu
from ..platform.cpus import native
from ..schema import io_paths
from ..schema.cpus import CpuRequest, CpuSetup, format_list, parse_list
from ..schema.spec import Spec, Step

# Each node keeps these for the runner, the next fio's start and the system's own work. With fewer, all of that would
# queue for one CPU, and a thread that cannot move would do worse than one that can.
_SPARE_CPUS = 2
_PLACING_OPTIONS = ("cpus_allowed", "cpumask", "numa_cpu_nodes", "sqthread_poll_cpu")

# The sibling threads of one physical core.
Core = list[int]


@dataclass(frozen=True)
class Share:
    """One runner's part of the host.

    It has the `cores` to itself, in the order in which it should take them. They are among its `home` CPUs, where
    `runners` run in all. The `spare` CPUs are near them, and are nobody's. `common` are all that no device
    was given.
    """

    cores: list[Core]
    home: set[int]
    runners: int
    spare: set[int]
    common: set[int]


def share_out(topology: list[Cpu], allowed: set[int], requests: list[CpuRequest]) -> list[Share]:
    """Deal the cores to the runners in turn. CPUs that a device was given go to no other, nor do their siblings."""
    given = {cpu for request in requests if request.cpus for cpu in parse_list(request.cpus)}
    given_cores = {cpu.core for cpu in topology if cpu.number in given}
    usable = [cpu for cpu in topology if cpu.number in allowed]
    free = [cpu for cpu in usable if cpu.core not in given_cores]
    to_deal = set(free) - _keep_spare(free)
    homes = [_home(request, topology, free or usable) for request in requests]
    offers = [
        _spread(_cores([cpu for cpu in home if request.cpus or cpu in to_deal]))
        for request, home in zip(requests, homes)
    ]
    dealt: list[list[Core]] = [[] for _ in requests]
    taken: set[int] = set()
    while any(offers):
        for offer, own in zip(offers, dealt):
            while offer and taken.intersection(offer[0]):
                del offer[0]
            if offer:
                own.append(offer.pop(0))
                taken.update(own[-1])
    left = [cpu for cpu in free if cpu.number not in taken] or [cpu for cpu in usable if cpu.number not in taken]
    return [
        Share(
            cores=own,
            home={cpu.number for cpu in home},
            runners=sum(not set(home).isdisjoint(other) for other in homes),
            spare={cpu.number for cpu in _on_nodes(left, {cpu.node for cpu in home})},
            common={cpu.number for cpu in free or usable},
        )
        for home, own in zip(homes, dealt)
    ]


def _home(request: CpuRequest, topology: list[Cpu], free: list[Cpu]) -> list[Cpu]:
    if request.cpus:
        numbers = parse_list(request.cpus)
        return [cpu for cpu in topology if cpu.number in numbers]
    return _on_nodes(free, set(request.nodes))


def _on_nodes(cpus: list[Cpu], nodes: set[int | None]) -> list[Cpu]:
    """Return all of the CPUs if none is on these nodes."""
    return [cpu for cpu in cpus if cpu.node in nodes] or cpus


def _keep_spare(cpus: list[Cpu]) -> set[Cpu]:
    """Return the CPUs that get no thread: efficiency cores, and each node's first cores until it has enough."""
    kept = {cpu for cpu in cpus if cpu.is_efficiency_core}
    if len(kept) == len(cpus):
        kept.clear()
    for cpu in cpus:
        if sum(one.node == cpu.node for one in kept) < _SPARE_CPUS:
            kept.update(one for one in cpus if one.core == cpu.core)
    return kept


def _cores(cpus: list[Cpu]) -> list[tuple[bool, Core]]:
    found: dict[tuple[bool, int], Core] = {}
    for cpu in cpus:
        found.setdefault((cpu.is_efficiency_core, cpu.core), []).append(cpu.number)
    return [(is_slow, core) for (is_slow, _), core in found.items()]


def _spread(cores: list[tuple[bool, Core]]) -> list[Core]:
    """Put the fast cores first, in an order in which any first few lie far apart.

    Neighbours share caches, and also a queue and its interrupt if the drive has fewer queues than the host has CPUs.
    """
    order = sorted(range(len(cores)), key=lambda index: (cores[index][0], f"{index:016b}"[::-1]))
    return [cores[index][1] for index in order]


@dataclass(frozen=True)
class StepCpus:
    """The CPUs on which a step's fio `starts`, and those to which each of its `threads` is then moved."""

    starts: set[int]
    threads: list[set[int]] = field(default_factory=list)

    @property
    def whole(self) -> set[int]:
        """Return the CPUs of all its threads together."""
        return {cpu for cpus in self.threads for cpu in cpus}


class Pinning:
    """The CPUs of one test. `cores` are those of its `share` that no other run has, and `most` is its largest need."""

    def __init__(
        self,
        share: Share,
        cores: list[Core],
        allowed: set[int],
        given: str | None,
        most: int,
        wake_limit_us: int | None,
    ) -> None:
        self._share, self._allowed, self._given = share, allowed, given
        order = _in_order(cores)
        self.pinned_to = order[:most]
        idle = (cpu for core in cores if set(core).isdisjoint(self.pinned_to) for cpu in core if cpu in allowed)
        # A larger step uses all the CPUs that were given, so the runner takes none of those if it has others.
        self.aside = share.spare if given and share.spare else {*share.spare, *idle} or allowed
        has_node = not given and share.home not in (allowed, set())
        shared_by = len(share.home) // share.runners if has_node else 0
        pinned_to = format_list(self.pinned_to) or None
        self.setup = CpuSetup(len(order), shared_by, given, pinned_to, wake_limit_us, native.has_deep_sleep())

    def for_step(self, step: Step) -> StepCpus:
        """Without a CPU for each, the threads get all the CPUs that they may have, and the kernel places them."""
        # A thread that begins after the hold has the CPUs on which fio started.
        if "startdelay" in step.job_file.options:
            return StepCpus(self._share.home if self._given else self._share.common)
        if 0 < _own_cpus_needed(step) <= len(self.pinned_to):
            return StepCpus(self.aside, [{cpu} for cpu in self.pinned_to[: step.threads]])
        if self._given and not _places_itself(step):
            return StepCpus(self.aside, [self._share.home] * step.threads)
        fits_node = _cpus_needed(step) <= self.setup.shared_by and not _places_itself(step)
        return StepCpus(self._share.home if self._given or fits_node else self._share.common)

    @contextmanager
    def keeping_runner_aside(self) -> Iterator[None]:
        is_needed = bool(self.pinned_to or self._given)
        if is_needed:
            native.confine_runner(self.aside)
        try:
            yield
        finally:
            if is_needed:
                native.confine_runner(self._allowed)


@contextmanager
def pinning_threads(spec: Spec, wake_limit_us: int | None) -> Iterator[Pinning]:
    """Reserve the cores that a test needs. Another run on the host may have some of them, and those are passed over."""
    request, allowed = spec.cpu_requests[spec.cpu_seat], native.affinity()
    if request.cpus:
        native.check_usable(parse_list(request.cpus))
    topology = native.topology()
    share = share_out(topology, allowed, spec.cpu_requests)[spec.cpu_seat]
    needs = {_own_cpus_needed(step) for phase in spec.phases for step in phase.steps if not step.skip}
    first_of = {cpu.number: cpu.core for cpu in topology}
    with ExitStack() as stack:
        cores: list[Core] = []
        for core in share.cores:
            # CPUs that the inventory names are the test's, whoever else has them.
            is_free = len(cores) >= _largest(needs, share.cores) or stack.enter_context(
                native.reserving(first_of[core[0]])
            )
            if is_free or request.cpus:
                cores.append(core)
        yield Pinning(share, cores, allowed, request.cpus, _largest(needs, cores), wake_limit_us)


def _in_order(cores: list[Core]) -> list[int]:
    """Return one CPU of each core, and only then their siblings."""
    return [core[rank] for rank in range(max(map(len, cores), default=0)) for core in cores if rank < len(core)]


def _largest(needs: set[int], cores: list[Core]) -> int:
    return max((need for need in needs if need <= sum(map(len, cores))), default=0)


def _options(step: Step) -> set[tuple[str, str]]:
    return {(line.name, line.value) for line in step.job_file.lines if line.kind == "option"}


def _places_itself(step: Step) -> bool:
    """If one job does, the others are not pinned either, since they could land on its CPUs."""
    return any(name in _PLACING_OPTIONS for name, _ in _options(step))


def _cpus_needed(step: Step) -> int:
    """With `sqthread_poll`, the kernel adds a thread for each of fio's, which finds an idle CPU by itself."""
    has_pollers = any(map(io_paths.has_polling_thread, step.job_file.options_by_job))
    return step.threads * (2 if has_pollers else 1)


def _own_cpus_needed(step: Step) -> int:
    """Return 0 for a step that is never pinned. posixaio does its I/O in further threads, which would share the CPU."""
    return 0 if _places_itself(step) or ("ioengine", "posixaio") in _options(step) else _cpus_needed(step)
