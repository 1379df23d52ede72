"""A run's folder, and how its manifest and its tests' states are read and changed.

manifest.json has the plan, and all tests. While it says `tests_are_copies`, each test's own file in state/ is the
truth about that test. Otherwise the manifest is, and nothing in state/ counts. So a finished run is one file.

Hosts work side by side, so every change is made under a lock, and takes effect by replacing one file.
Reading takes no lock and writes nothing.

Beside the tests' files, state/ has what a host needs of the manifest, so that no task has to read the whole run.
"""

from __future__ import annotations

import fcntl
import glob
import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote, unquote

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from ...module_utils.schema.erasure import Erasure
from ...module_utils.schema.errors import LabError
from ...module_utils.system import atomic
from ..validation.models import validate
from . import differences, migrations
from .manifest import FORMAT_VERSION, Manifest
from .test_record import Generator, TestRecord

Model = TypeVar("Model", bound=BaseModel)

# A file system commits the syncs of several threads together.
_WRITERS = 8

MANIFEST = "manifest.json"
SWITCH_PURPOSE = "power switch"

_locked: ContextVar[Path | None] = ContextVar("locked", default=None)


class StoredState(BaseModel):
    """The state of one test. All its attempts are in one file, so that one replaces another in a single write."""

    latest: TestRecord
    earlier: list[TestRecord]


class _HostsTests(BaseModel):
    ids: list[str]


@dataclass(frozen=True)
class StateFiles:
    path: Path

    def write_all(self, manifest: Manifest) -> None:
        """Write the files of a whole run. Nothing may rely on them meanwhile, since they are written in place."""
        contents: dict[Path, str] = {}
        for host, part in manifest.parts().items():
            plan = part.model_copy(update={"tests": [], "earlier_attempts": []})
            contents[self._host_file("plans", host)] = plan.model_dump_json()
            contents[self._host_file("lists", host)] = _HostsTests(
                ids=[test.id for test in part.tests]
            ).model_dump_json()
            for test in part.tests:
                contents[self.test_file(test.id)] = _attempts(part, test).model_dump_json()
        contents.update({mark: "" for test in manifest.attempts for mark in self._erase_marks(test)})
        for folder in {path.parent for path in contents}:
            folder.mkdir(parents=True, exist_ok=True)
        with ThreadPoolExecutor(_WRITERS) as writers:
            list(writers.map(_write_if_changed, contents, contents.values()))

    def write_test(self, manifest: Manifest, test_id: str) -> None:
        test = manifest.test(test_id)
        atomic.write_text(self.test_file(test_id), _attempts(manifest, test).model_dump_json())
        for mark in self._erase_marks(test):
            mark.parent.mkdir(exist_ok=True)
            mark.touch()

    def hosts(self) -> list[str]:
        # Another host may be removing the folder, which Path.glob does not bear.
        return sorted(unquote(Path(name).stem) for name in glob.glob("*.json", root_dir=self.path / "plans"))

    def read_host(self, host: str) -> Manifest:
        """Return a host's part of the manifest, with all its tests."""
        part = _read(Manifest, self._host_file("plans", host))
        self.read_into(part, _read(_HostsTests, self._host_file("lists", host)).ids)
        return part

    def read_test(self, test_id: str) -> Manifest:
        """Return its host's part of the manifest, with only this test and those that ran together with it."""
        state = _read(StoredState, self.test_file(test_id))
        part = _read(Manifest, self._host_file("plans", state.latest.host))
        self.read_into(part, state.latest.together)
        part.tests.append(state.latest)
        part.earlier_attempts += state.earlier
        return part

    def read_into(self, manifest: Manifest, test_ids: list[str]) -> None:
        """Give a manifest these tests, in their present state."""
        states = [_read(StoredState, self.test_file(test_id)) for test_id in test_ids]
        manifest.tests = [state.latest for state in states]
        manifest.earlier_attempts = [test for state in states for test in state.earlier]

    def has_used(self, host: str, erasure: Erasure) -> bool:
        """Tell whether a test has begun with this erase, without reading the other tests."""
        return self._erase_mark(host, erasure).exists()

    def stamp(self, name: str, files: list[Path]) -> None:
        """Note these files of the run as they are now. A run that is not under way needs no such note."""
        if self.path.exists():
            (self.path / f"{name}.stamp").write_text(stamp_of(files))

    def has_stamp(self, name: str, files: list[Path]) -> bool:
        """Tell whether these files have been neither written nor copied since they were stamped."""
        try:
            return (self.path / f"{name}.stamp").read_bytes() == stamp_of(files).encode()
        except OSError:
            return False

    def test_file(self, test_id: str) -> Path:
        return self.path / f"tests/{test_id}.json"

    def _host_file(self, kind: str, host: str) -> Path:
        return self.path / kind / f"{quote(host, safe='')}.json"

    def _erase_marks(self, test: TestRecord) -> Iterator[Path]:
        return (self._erase_mark(test.host, member.erase) for member in test.prepared if member.erase)

    def _erase_mark(self, host: str, erasure: Erasure) -> Path:
        # A whole number of seconds has two spellings.
        words = json.dumps([host, json.loads(json.dumps(asdict(erasure)), parse_int=float)])
        return self.path / "erases" / hashlib.sha256(words.encode()).hexdigest()[:32]


def stamp_of(files: list[Path]) -> str:
    return " ".join(f"{stat.st_ino}-{stat.st_size}-{stat.st_mtime_ns}" for stat in map(os.stat, files))


def _attempts(manifest: Manifest, test: TestRecord) -> StoredState:
    return StoredState(latest=test, earlier=[one for one in manifest.earlier_attempts if one.id == test.id])


def _read(model: type[Model], path: Path) -> Model:
    try:
        return model.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        problem = "is missing"
    except ValidationError as error:
        problem = f"is damaged ({error.errors()[0]['msg']})"
    raise LabError(f"{path} {problem}, and the run's manifest.json may be out of date without it; put the file back")


def _write_if_changed(path: Path, text: str) -> None:
    data = text.encode()
    with path.open("a+b") as stream:
        stream.seek(0)
        if stream.read() != data:
            stream.truncate(0)
            stream.write(data)
            stream.flush()
        os.fsync(stream.fileno())


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def at(cls, results_dir: str | Path, run_id: str) -> RunFolder:
        return cls(Path(results_dir, run_id).expanduser().absolute())

    @classmethod
    def named(cls, folder_or_id: str, results_dir: str | Path) -> RunFolder:
        given, by_id = cls(Path(folder_or_id).expanduser().absolute()), cls.at(results_dir, folder_or_id)
        return (
            by_id
            if not given.manifest_path.exists() and (by_id.manifest_path.exists() or not given.path.exists())
            else given
        )

    @property
    def manifest_path(self) -> Path:
        return self.path / MANIFEST

    @property
    def stop_path(self) -> Path:
        """Return the file that exists while the manifest has `stopped`, and is cheaper to look for."""
        return self.path / ".stop"

    @property
    def state(self) -> StateFiles:
        return StateFiles(self.path / "state")

    @property
    def is_writable(self) -> bool:
        return os.access(self.path, os.W_OK)

    def table(self, name: str) -> Path:
        return self.path / f"{name}.csv"

    def raw(self, test: TestRecord, generator: Generator | None = None) -> Path:
        own = f"generator-{test.generators.index(generator) + 1}" if generator else ""
        return self.path / "raw" / test.folder / own

    def manifest(self) -> Manifest:
        """Return the whole run, with each test in its present state."""
        while True:
            try:
                stamp, text = stamp_of([self.manifest_path]), self.manifest_path.read_bytes()
            except (FileNotFoundError, NotADirectoryError):
                raise LabError(f"{self.path} is not the folder of a run: it has no manifest.json") from None
            manifest = parse(text, str(self.manifest_path))
            if not manifest.tests_are_copies:
                return manifest
            # If another process has replaced the manifest meanwhile, it may have been writing or removing state/ too.
            try:
                self._bring_up_to_date(manifest)
            except LabError:
                if stamp == stamp_of([self.manifest_path]):
                    raise
            if stamp == stamp_of([self.manifest_path]):
                return manifest

    def part_for(self, host: str) -> Manifest:
        """Return a host's part of the manifest. While the run is under way, no other host's tests are read."""
        return self._read_state(lambda: self.state.read_host(host)) or self.manifest().part_for(host)

    def part_with(self, test_id: str) -> Manifest:
        """Return a manifest that has this test, those that ran together with it, and perhaps no other."""
        return self._read_state(lambda: self.state.read_test(test_id)) or self.manifest()

    def list_hosts(self) -> list[str]:
        return self.state.hosts() or list(self.manifest().hosts)

    def host_of(self, test_id: str) -> str:
        return self.part_with(test_id).test(test_id).host

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes from changing the run. Whoever has the lock may take it again."""
        if _locked.get() == self.path:
            yield
            return
        descriptor = os.open(self.path / ".lock", os.O_RDWR | os.O_CREAT, 0o666)
        token = _locked.set(self.path)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            _locked.reset(token)
            os.close(descriptor)

    @contextmanager
    def editing(self) -> Iterator[Manifest]:
        """Lend the whole run. All that is changed in it takes effect together."""
        with self.locked():
            manifest = self.manifest()
            yield manifest
            self.save(manifest)

    @contextmanager
    def editing_test(self, test_id: str) -> Iterator[tuple[Manifest, TestRecord]]:
        """Lend a test to be changed, with a manifest as from `part_with`, which must be left as it is."""
        with self.locked():
            if part := self._read_state(lambda: self.state.read_test(test_id)):
                yield part, part.test(test_id)
                self.state.write_test(part, test_id)
            else:
                with self.editing() as manifest:
                    yield manifest, manifest.test(test_id)

    def save(self, manifest: Manifest) -> None:
        """Store a whole run, and give its tests files of their own if it is under way.

        The first write is the one that counts. If the rest is cut short, the next change of a test makes up for it.
        """
        self._write(manifest)
        if manifest.is_under_way:
            self.state.write_all(manifest)
            self._write(manifest.model_copy(update={"tests_are_copies": True}))
            self.state.stamp(MANIFEST, [self.manifest_path])
        else:
            shutil.rmtree(self.state.path, ignore_errors=True)

    def close(self) -> None:
        """Put the tests' states in manifest.json, for other programs. A later change of a test undoes that."""
        if self.state.path.exists():
            with self.locked():
                self._write(self.manifest())
                shutil.rmtree(self.state.path, ignore_errors=True)

    def close_if_over(self, host: str) -> None:
        """Close the run if no host has work left. This one is asked first, and then those that tend to end last."""
        if not self.part_for(host).is_under_way:
            others = (self.part_for(other) for other in reversed(self.state.hosts()))
            if not any(part.is_under_way for part in others):
                self.close()

    def _write(self, manifest: Manifest) -> None:
        manifest.settle_status()
        atomic.write_text(self.manifest_path, manifest.model_dump_json(indent=1) + "\n")

    def _read_state(self, read: Callable[[], Manifest]) -> Manifest | None:
        """Return a part of the run from state/, or None if only the whole manifest can tell.

        The stamp shows that state/ was written for this very manifest, which so need not be read.
        """
        with suppress(LabError, OSError):
            before = stamp_of([self.manifest_path])
            if self.state.has_stamp(MANIFEST, [self.manifest_path]):
                part = read()
                part.settle_status()
                return part if before == stamp_of([self.manifest_path]) else None
        return None

    def _bring_up_to_date(self, manifest: Manifest) -> None:
        """Replace the copies of the tests, and all that follows from them."""
        self.state.read_into(manifest, [test.id for test in manifest.tests])
        manifest.tests_are_copies = False
        manifest.settle_status()
        if repeat := manifest.repeat_of:
            for test in (test for test in manifest.attempts if test.started and test.id in repeat.conditions):
                found = differences.between(repeat.conditions[test.id], test.all_conditions, f"{test.host}: ")
                repeat.differences += [line for line in found if line not in repeat.differences]


def parse(text: bytes, source: str) -> Manifest:
    try:
        data = from_json(text)
    except ValueError as error:
        raise LabError(f"{source} is damaged: {error}") from None
    version = data.get("format_version") if isinstance(data, dict) else None
    if version not in range(1, FORMAT_VERSION + 1):
        readable = f"this ssdlab reads 1 to {FORMAT_VERSION}"
        raise LabError(f"{source} has format_version {version}, and {readable}; upgrade it")
    try:
        migrations.upgrade_manifest(data)
    except (TypeError, AttributeError) as error:
        raise LabError(f"{source} is damaged: {error}") from None
    return validate(Manifest, data, source)


def command_log_path(run: RunFolder, host: str) -> Path:
    return run.path / "commands" / f"{quote(host, safe='')}.jsonl"


def last_command_id(run: RunFolder, host: str) -> str | None:
    """Return the last line that came from the host. Those of a power switch are the controller's own."""
    lines = map(json.loads, reversed(_whole_lines(command_log_path(run, host)).splitlines()))
    return next((str(line["id"]) for line in lines if line.get("purpose") != SWITCH_PURPOSE), None)


def append_commands(run: RunFolder, host: str, lines: list[str]) -> None:
    """Add the lines, in place of any that a crash left unfinished."""
    if not lines:
        return
    file = command_log_path(run, host)
    file.parent.mkdir(exist_ok=True)
    with file.open("ab") as stream:
        stream.truncate(len(_whole_lines(file)))
        stream.write("".join(f"{line}\n" for line in lines).encode())


def _whole_lines(file: Path) -> bytes:
    data = file.read_bytes() if file.exists() else b""
    return data[: data.rfind(b"\n") + 1]
