"""Where a package comes from."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, model_validator

from .models import Schema, Text

_DIGITS = {"sha256": 64, "sha384": 96, "sha512": 128}


def matching(pattern: str, allowed: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value, re.ASCII):
            raise ValueError(f"{value!r} may hold only {allowed}")
        return value

    return AfterValidator(check)


def _checksum(value: str) -> str:
    algorithm, _, digest = value.lower().rpartition(":")
    algorithm, digest = algorithm.strip() or "sha256", digest.strip()
    if not re.fullmatch(f"[0-9a-f]{{{_DIGITS.get(algorithm, 0)}}}", digest) or not digest:
        raise ValueError("write it as sha256: and 64 hexadecimal digits; sha384 and sha512 work too")
    return f"{algorithm}:{digest}"


class SourceItem(Schema):
    name: Annotated[Text, matching(r"\w([\w.+~-]*[\w+])?", "letters, digits and _.+~-")] | None = None
    file: Text | None = None
    url: Text | None = None
    checksum: Annotated[Text, AfterValidator(_checksum)] | None = None
    family: Literal["debian", "redhat"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(origin is not None for origin in (self.name, self.file, self.url)) != 1:
            raise ValueError("give exactly one of name, file and url")
        if self.url and urlsplit(self.url).scheme not in ("http", "https", "ftp", "file"):
            raise ValueError(f"{self.url!r} is not an http, https, ftp or file URL")
        if self.url and urlsplit(self.url).password:
            raise ValueError("the URL holds a password, which would be stored with the results; use the host's .netrc")
        if self.url and not self.checksum:
            raise ValueError("a `url` needs a `checksum`, because what it holds runs with all privileges")
        if self.name and self.checksum:
            raise ValueError("`checksum` goes with `file` or `url`; a repository signs its own packages")
        return self

    @property
    def ending(self) -> str:
        return Path(self.file or urlsplit(self.url or "").path).suffix.lower()

    def ending_in(self, *endings: str) -> Self:
        if self.ending not in endings:
            raise ValueError(
                f"{self.file or self.url or self.name} must be a `file` or `url` that ends in {' or '.join(endings)}"
            )
        return self

    def located(self, folder: Path) -> Self:
        """Return a copy with the file's full path and its checksum, which is verified if it was given."""
        if self.file is None:
            return self
        path = (folder / Path(self.file).expanduser()).absolute()
        algorithm = (self.checksum or "sha256").partition(":")[0]
        try:
            with path.open("rb") as stream:
                checksum = f"{algorithm}:{hashlib.file_digest(stream, algorithm).hexdigest()}"
        except OSError as error:
            raise ValueError(f"{path} cannot be read: {error.strerror}") from None
        if self.checksum not in (None, checksum):
            raise ValueError(f"{path} has the checksum {checksum}, not {self.checksum}")
        return self.model_copy(update={"file": str(path), "checksum": checksum})
