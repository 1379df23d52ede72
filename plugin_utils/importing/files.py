"""Finding fio's outputs, and reading each."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

from ...module_utils.fio import output
from ...module_utils.fio.output import Output
from ...module_utils.schema import display
from ...module_utils.schema.errors import LabError
from ..validation import limits

_MAYBE = (".txt", ".out", ".log", "")
_HEAD_BYTES = 2**16


def find(paths: list[Path]) -> list[Path]:
    """Return the files to import.

    In a folder, every .json file counts, and another only if it begins like fio's JSON.
    """
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise LabError(f"{path} does not exist")
        before = len(found)
        for file in _within(path) if path.is_dir() else [path]:
            found.setdefault(file.resolve(), file)
            if len(found) > limits.IMPORTED_FILES:
                raise LabError(
                    f"{path}: there are more than the limit of {limits.IMPORTED_FILES:,} files; import a part"
                )
        if len(found) == before and path.is_dir() and not any(_within(path)):
            raise LabError(f"{path} holds no JSON of fio's; fio writes that with --output-format=json+")
    return list(found.values())


def read(path: Path) -> Output:
    if not path.is_file():
        raise LabError(f"{path} is not a file")
    if not (size := path.stat().st_size):
        raise LabError(f"{path} is empty")
    if size > limits.IMPORTED_BYTES:
        raise LabError(f"{path} is over the limit of {display.size(limits.IMPORTED_BYTES)}")
    try:
        return output.parse(_text(path.read_bytes()))
    except LabError as error:
        raise LabError(f"{path}: {error}") from None


def _within(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        if path.is_file() and (path.suffix.lower() == ".json" or (path.suffix.lower() in _MAYBE and _is_fios(path))):
            yield path


def _is_fios(path: Path) -> bool:
    with path.open("rb") as stream:
        return '"fio version"' in _text(stream.read(_HEAD_BYTES))


def _text(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), errors="replace")
