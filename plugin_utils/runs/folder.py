"""A run's folder. Hosts work side by side, so every change is made under a lock and replaces files whole."""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ...module_utils.schema.errors import LabError
from ...module_utils.system import atomic
from ..validation.models import validate
from . import format_1
from .manifest import FORMAT_VERSION, Manifest
from .test_record import TestRecord
from .volumes import Generator

MANIFEST = "manifest.json"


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
    def is_writable(self) -> bool:
        return os.access(self.path, os.W_OK)

    def table(self, name: str) -> Path:
        return self.path / f"{name}.csv"

    def raw(self, test: TestRecord, generator: Generator | None = None) -> Path:
        own = f"generator-{test.generators.index(generator) + 1}" if generator else ""
        return self.path / "raw" / test.folder / own

    def manifest(self) -> Manifest:
        try:
            return parse(self.manifest_path.read_bytes(), str(self.manifest_path))
        except (FileNotFoundError, NotADirectoryError):
            raise LabError(f"{self.path} is not the folder of a run: it has no manifest.json") from None

    def save(self, manifest: Manifest) -> None:
        manifest.settle_status()
        atomic.write_text(self.manifest_path, manifest.model_dump_json(indent=1) + "\n")

    @contextmanager
    def locked(self) -> Iterator[None]:
        descriptor = os.open(self.path / ".lock", os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    @contextmanager
    def editing(self) -> Iterator[Manifest]:
        with self.locked():
            manifest = self.manifest()
            yield manifest
            self.save(manifest)


def parse(text: bytes, source: str) -> Manifest:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise LabError(f"{source} is damaged: {error}") from None
    version = data.get("format_version") if isinstance(data, dict) else None
    if version == 1:
        try:
            format_1.upgrade_manifest(data)
        except (TypeError, AttributeError) as error:
            raise LabError(f"{source} is damaged: {error}") from None
    elif version != FORMAT_VERSION:
        readable = f"this ssdlab reads 1 to {FORMAT_VERSION}"
        raise LabError(f"{source} has format_version {version}, and {readable}; upgrade it")
    return validate(Manifest, data, source)
