"""A driver, in a campaign's `drivers` or in a device's entry."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from .validation import Name, Schema, Text

_DIGITS = {"sha256": 64, "sha384": 96, "sha512": 128}


def _matching(pattern: str, allowed: str) -> AfterValidator:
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


def _parameter(value: object) -> object:
    return str(int(value)) if isinstance(value, int) else value


# The kernel reads - in a module's or a parameter's name as _.
Word = Annotated[
    Text, _matching(r"\w[\w-]*", "letters, digits, _ and -"), AfterValidator(lambda word: word.replace("-", "_"))
]
Parameter = Annotated[str, BeforeValidator(_parameter), _matching(r"[\w.,:+/-]+", "letters, digits and _.,:+/-")]


class SourceItem(Schema):
    name: Annotated[Text, _matching(r"\w([\w.+~-]*[\w+])?", "letters, digits and _.+~-")] | None = None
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
            raise ValueError("a `url` needs a `checksum`, because what it holds runs in the kernel")
        if self.name and self.checksum:
            raise ValueError("`checksum` goes with `file` or `url`; a repository signs its own packages")
        return self

    def located(self, folder: Path) -> Self:
        """With a file's full path and its checksum, which is verified if it was given."""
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


class DriverItem(Schema):
    name: Name | None = None
    module: Word
    version: Text | None = None
    parameters: dict[Word, Parameter] = Field(default_factory=dict)
    packages: Annotated[
        list[SourceItem], BeforeValidator(lambda value: value if isinstance(value, list) else [value])
    ] = Field(default_factory=list)
    dkms: SourceItem | None = None
    replaces: Word | None = None

    @model_validator(mode="after")
    def _sources_fit(self) -> Self:
        for source in self.packages:
            if not source.name and not urlsplit(source.file or source.url or "").path.endswith((".deb", ".rpm")):
                raise ValueError(f"packages: {source.file or source.url} must end in .deb or .rpm")
        if self.dkms and self.dkms.name:
            raise ValueError("`dkms` takes the `file` or `url` of a source archive; list a DKMS package in `packages`")
        if self.replaces == self.module:
            raise ValueError("`replaces` is for a module of another name")
        return self

    def located(self, folder: Path) -> Self:
        packages = [source.located(folder) for source in self.packages]
        return self.model_copy(update={"packages": packages, "dkms": self.dkms and self.dkms.located(folder)})


# Its files are relative to the working folder.
LocatedDriver = Annotated[DriverItem, AfterValidator(lambda driver: driver.located(Path()))]
