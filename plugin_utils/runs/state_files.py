"""The folder state/ of a run that is under way, in which each test has a file that is changed without the others.

Besides those files, it has what a host needs of the manifest, so that no task has to read the whole run.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote, unquote

from pydantic import BaseModel, ValidationError

from ...module_utils.schema.erasure import Erasure
from ...module_utils.schema.errors import LabError
from ...module_utils.system import atomic
from .manifest import Manifest
from .test_record import TestRecord

Model = TypeVar("Model", bound=BaseModel)

# A file system commits the syncs of several threads together.
_WRITERS = 8


class Attempts(BaseModel):
    """The state of one test. All its attempts are in one file, so that one replaces another in a single write."""

    latest: TestRecord
    earlier: list[TestRecord]


class TestList(BaseModel):
    ids: list[str]


@dataclass(frozen=True)
class StateFiles:
    path: Path

    def write_all(self, manifest: Manifest) -> None:
        """Write the files of a whole run. Nothing may rely on them meanwhile, since they are written in place."""
        contents: dict[Path, str] = {}
        for host, part in manifest.parts().items():
            plan = part.model_copy(update={"tests": [], "earlier_attempts": []})
            contents[self._of_host("plans", host)] = plan.model_dump_json()
            contents[self._of_host("lists", host)] = TestList(ids=[test.id for test in part.tests]).model_dump_json()
            for test in part.tests:
                contents[self._of_test(test.id)] = _attempts(part, test).model_dump_json()
        contents.update({mark: "" for test in manifest.attempts for mark in self._erase_marks(test)})
        for folder in {path.parent for path in contents}:
            folder.mkdir(parents=True, exist_ok=True)
        with ThreadPoolExecutor(_WRITERS) as writers:
            list(writers.map(_write_if_changed, contents, contents.values()))

    def write_test(self, manifest: Manifest, test_id: str) -> None:
        test = manifest.test(test_id)
        atomic.write_text(self._of_test(test_id), _attempts(manifest, test).model_dump_json())
        for mark in self._erase_marks(test):
            mark.parent.mkdir(exist_ok=True)
            mark.touch()

    def hosts(self) -> list[str]:
        return sorted(unquote(path.stem) for path in self.path.glob("plans/*.json"))

    def read_host(self, host: str) -> Manifest:
        """Return a host's part of the manifest, with all its tests."""
        part = _read(Manifest, self._of_host("plans", host))
        self.read_into(part, _read(TestList, self._of_host("lists", host)).ids)
        return part

    def read_test(self, test_id: str) -> Manifest:
        """Return its host's part of the manifest, with only this test and those that ran together with it."""
        state = _read(Attempts, self._of_test(test_id))
        part = _read(Manifest, self._of_host("plans", state.latest.host))
        self.read_into(part, state.latest.together)
        part.tests.append(state.latest)
        part.earlier_attempts += state.earlier
        return part

    def read_into(self, manifest: Manifest, test_ids: list[str]) -> None:
        """Give a manifest these tests, in their present state."""
        states = [_read(Attempts, self._of_test(test_id)) for test_id in test_ids]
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

    def _of_test(self, test_id: str) -> Path:
        return self.path / "tests" / f"{test_id}.json"

    def _of_host(self, kind: str, host: str) -> Path:
        return self.path / kind / f"{quote(host, safe='')}.json"

    def _erase_marks(self, test: TestRecord) -> Iterator[Path]:
        return (self._erase_mark(test.host, member.erase) for member in test.prepared if member.erase)

    def _erase_mark(self, host: str, erasure: Erasure) -> Path:
        # A whole number of seconds has two spellings.
        words = json.dumps([host, json.loads(json.dumps(asdict(erasure)), parse_int=float)])
        return self.path / "erases" / hashlib.sha256(words.encode()).hexdigest()[:32]


def stamp_of(files: list[Path]) -> str:
    return " ".join(f"{stat.st_ino}-{stat.st_size}-{stat.st_mtime_ns}" for stat in map(os.stat, files))


def _attempts(manifest: Manifest, test: TestRecord) -> Attempts:
    return Attempts(latest=test, earlier=[one for one in manifest.earlier_attempts if one.id == test.id])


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
