"""A test's compiled steps, which its run keeps so that a later version of ssdlab runs what was planned.

Tests of one kind differ only in their seeds, so they share a file in steps/, which is named after its content.
A test's record names a file for each way in which it may begin: on an erased or a reused drive, and by each generator.
The plan of a resume takes all that it decides and states about a test from these files, and asks no method for phases.
Steps are compiled after the plan only for a drive whose layout, as read back, has another shape than was planned.
"""

from __future__ import annotations

import gzip
import hashlib
import json
import zlib
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from ...module_utils.schema.codec import decode
from ...module_utils.schema.erasure import Preconditioning
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.integrity import IntegrityPlan
from ...module_utils.schema.spec import Phase, Step, derive_seed
from ...module_utils.system import atomic
from ..fio.steps import PlannedPhase
from ..methods import precondition
from ..results import recording
from ..run.folder import RunFolder
from ..run.manifest import Manifest
from ..run.test_record import Generator, TestRecord
from ..traces.store import Replay
from . import continuation, reuse
from .compile import PlannedCase, define_generator, define_tests

FOLDER = "steps"
# All of a layout that steps depend on, besides the name of its format.
SHAPE = ("capacity", "sector_size", "factory_capacity", "overprovisioning_of_usable_pct", "indirection_unit")


@dataclass(frozen=True)
class StoredSteps:
    """All that a runner gets from the campaign's method.

    `replays` say how its trace is written for fio. `leaves` is the preconditioning that the drive still has afterwards,
    if a later test may reuse that, and `preconditioned_by` the workload that does it.
    `planned` are the phases as the method described them, from which costs, skips and the plan's notes follow.
    """

    phases: list[Phase]
    replays: list[Replay]
    leaves: Preconditioning | None
    preconditioned_by: str | None
    planned: list[PlannedPhase]
    integrity: IntegrityPlan | None = None

    def with_seeds(self, seed: str) -> StoredSteps:
        def seeded(step: Step) -> Step:
            return replace(step, labels=replace(step.labels, seed=derive_seed(f"{seed}/{step.number}")))

        return replace(self, phases=[replace(phase, steps=list(map(seeded, phase.steps))) for phase in self.phases])


@dataclass(frozen=True, kw_only=True)
class _StoredCase(PlannedCase):
    """A definition with stored steps, if `names` has a file for its way to begin. The seeds may be another's."""

    run: RunFolder
    names: Mapping[str, str]
    generator: Generator | None

    @property
    def name(self) -> str | None:
        return self.names.get(_way(self, self.generator))

    @property
    def kind(self) -> Hashable:
        return (super().kind, self.name) if self.name else super().kind

    def planned(self) -> list[PlannedPhase]:
        return self._stored.planned if self._stored else super().planned()

    def compiled(self) -> list[Phase]:
        return self._stored.phases if self._stored else super().compiled()

    def integrity(self) -> IntegrityPlan | None:
        return self._stored.integrity if self._stored else super().integrity()

    @cached_property
    def _stored(self) -> StoredSteps | None:
        return _decode(_read(self.run, self.name)) if self.name else None


@dataclass(frozen=True, kw_only=True)
class _RemainingCase(PlannedCase):
    """A definition with only the phases that earlier attempts have left to do."""

    whole: PlannedCase
    rest: continuation.Rest
    attempt: str

    @property
    def kind(self) -> Hashable:
        return self.whole.kind, self.attempt

    def planned(self) -> list[PlannedPhase]:
        return self.rest.planned

    def compiled(self) -> list[Phase]:
        return self.rest.phases

    def integrity(self) -> IntegrityPlan | None:
        return self.whole.integrity()


def define_rest(run: RunFolder, manifest: Manifest, test: TestRecord) -> PlannedCase:
    """Return the definition of what an attempt has to do. Until it has begun, that is on a drive which is erased."""
    whole = define(run, manifest, test)
    if test.earlier is None:
        return whole
    rest = continuation.find_rest(whole.method, test, whole.planned(), whole.compiled())
    own = {field.name: getattr(whole, field.name) for field in fields(PlannedCase)}
    return _RemainingCase(**own, whole=whole, rest=rest, attempt=test.folder)


def may_go_on_as_left(run: RunFolder, manifest: Manifest, test: TestRecord) -> bool:
    """Tell whether an attempt needs no erase, if its drive is still as the last one left it."""
    if not (test.earlier and test.earlier.drive):
        return False
    whole = define(run, manifest, test)
    return continuation.suits_next_load(whole.method, test.earlier, whole.planned(), whole.compiled())


def define(run: RunFolder, manifest: Manifest, test: TestRecord, generator: Generator | None = None) -> PlannedCase:
    """Return the whole definition of a test or of one of its generators. It compiles only what has not been stored."""
    definition = define_generator(manifest, test, generator) if generator else define_tests(manifest, [test])[0]
    return _StoredCase(**vars(definition), run=run, names=dict(test.steps), generator=generator)


def compile_steps(definition: PlannedCase) -> StoredSteps:
    planned, leaves = definition.planned(), reuse.left(definition)
    workloads = (phase.steps[0].workload for phase in planned if leaves and phase.name == precondition.PHASE)
    replays = [step.replay for phase in planned for step in phase.steps if step.replay]
    return StoredSteps(definition.compiled(), replays, leaves, next(workloads, None), planned, definition.integrity())


def store_planned(
    run: RunFolder, manifest: Manifest, tests: list[TestRecord], compiled: Mapping[Hashable, PlannedCase]
) -> None:
    """Store the steps of those tests that have none and have not begun. `compiled` has definitions to use, by kind."""
    names: dict[Hashable, str | None] = {}
    for test in tests:
        if test.steps or test.status != "pending":
            continue
        for generator, definition in _ways_to_begin(manifest, test):
            if definition.kind not in names:
                shared = compiled.get(definition.kind, definition)
                names[definition.kind] = _store(run, compile_steps(shared)) if _can_be_shared(shared) else None
            test.steps[_way(definition, generator)] = names[definition.kind] or _store(run, compile_steps(definition))


def check_stored(run: RunFolder, tests: list[TestRecord]) -> None:
    """Refuse a run that has lost steps, before a drive is erased for them."""
    for name in {name for test in tests for name in test.steps.values()}:
        _read(run, name)


def load(run: RunFolder, manifest: Manifest, test: TestRecord, generator: Generator | None = None) -> StoredSteps:
    """Return the steps of a test or of one of its generators, for its drive as that was prepared.

    Those that earlier attempts have done are left out.
    """
    definition = define(run, manifest, test, generator)
    if (name := test.steps.get(way := _way(definition, generator))) is None:
        recording.note_steps(run, test.id, way, name := _store(run, compile_steps(definition)))
    steps = _decode(_read(run, name))
    if test.earlier:
        rest = continuation.find_rest(definition.method, test, steps.planned, steps.phases)
        steps = replace(steps, planned=rest.planned, phases=rest.phases)
    return steps.with_seeds(definition.seed)


def _ways_to_begin(manifest: Manifest, test: TestRecord) -> Iterator[tuple[Generator | None, PlannedCase]]:
    (whole,) = define_tests(manifest, [test])
    yield None, whole
    yield from ((generator, define_generator(manifest, test, generator)) for generator in test.generators)
    if test.asked_preconditioning and not test.generators:
        yield None, replace(whole, is_reused=True)


def _way(definition: PlannedCase, generator: Generator | None) -> str:
    words = [generator.name] if generator else []
    words += ["reused"] if definition.is_reused else []
    words += [f"{name}={value}" for name in SHAPE if (value := getattr(definition.layout, name)) is not None]
    return ", ".join(words)


def _can_be_shared(definition: PlannedCase) -> bool:
    """A job template of the user's own may write a step's seed in places that are not marked for it."""
    if not definition.method.job_template:
        return True
    other = replace(definition, seed=f"{definition.seed}/other")
    return compile_steps(definition).with_seeds(other.seed) == compile_steps(other)


def _store(run: RunFolder, steps: StoredSteps) -> str:
    """Write a file of steps, and return its name."""
    text = to_json(steps)
    path = _path(run, name := _name_for(text))
    path.parent.mkdir(exist_ok=True)
    # Another host may be reading the same steps.
    with atomic.replacing_bytes(path) as stream:
        stream.write(gzip.compress(text, compresslevel=1, mtime=0))
    return name


def _read(run: RunFolder, name: str) -> bytes:
    path = _path(run, name)
    with suppress(FileNotFoundError, EOFError, gzip.BadGzipFile, zlib.error):
        if _name_for(text := gzip.decompress(path.read_bytes())) == name:
            return text
    raise LabError(f"{path} is missing or damaged, and has the steps of a test; put the file back, or start a new run")


def _decode(text: bytes) -> StoredSteps:
    def with_whole_sizes(found: dict[str, Any]) -> dict[str, Any]:
        """JSON has only text for keys, and those of a job's `sizes` are numbers."""
        if isinstance(found.get("sizes"), dict):
            found["sizes"] = {int(size): share for size, share in found["sizes"].items()}
        return found

    return decode(StoredSteps, json.loads(text, object_hook=with_whole_sizes))


def _name_for(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()[:16]


def _path(run: RunFolder, name: str) -> Path:
    return run.path / FOLDER / f"{name}.json.gz"
