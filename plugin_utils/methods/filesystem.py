"""The file system that a test has on a single drive, with its options for mkfs and mount.

The options are lists of what is allowed. Left out is whatever names another device or a file, changes the size or the
identity of the file system, discards, or leaves work to be done in the background during the test.
"""

from __future__ import annotations

import getopt
import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ...module_utils.schema.layout import SMALLEST_CAPACITY
from ..validation.models import Schema, unknown
from ..validation.units import Size

# The flags of each mkfs that take a value. Where that is a list of settings, these are the allowed ones.
_MKFS = {
    "ext4": {
        **dict.fromkeys("bCgGiImNOT", ""),
        "E": "stride stripe_width stripe-width packed_meta_blocks num_backup_sb nodiscard",
        "J": "size fast_commit_size",
    },
    "xfs": {
        "b": "size",
        "d": "agcount agsize su sw sunit swidth noalign extszinherit cowextsize concurrency",
        "i": "size maxpct align sparse nrext64",
        "l": "size su sunit version lazy-count internal concurrency",
        "m": "crc finobt reflink rmapbt bigtime inobtcount",
        "n": "size ftype",
        "s": "size",
    },
}
# These take no value, and ask for what ssdlab does in any case.
_HARMLESS_FLAGS = {"ext4": "Fjq", "xfs": "fKq"}
_OF_ANY_MOUNT = "defaults noatime nodiratime relatime strictatime lazytime sync dirsync discard nodiscard"
_MOUNT = {
    "ext4": "barrier nobarrier data commit journal_checksum nojournal_checksum journal_async_commit journal_ioprio "
    "delalloc nodelalloc dioread_lock dioread_nolock auto_da_alloc noauto_da_alloc stripe max_batch_time "
    "min_batch_time inode_readahead_blks",
    "xfs": "allocsize logbufs logbsize inode32 inode64 largeio nolargeio swalloc sunit swidth noalign wsync "
    "filestreams noquota",
}
_VALUE = re.compile(r"[\w^=,.-]{1,200}", re.ASCII)


def _split_at(separators: str) -> BeforeValidator:
    """Take options as one text, as on a command line, or as a list."""

    def split(value: object) -> list[str]:
        texts = value if isinstance(value, list) else [value]
        if not all(isinstance(text, str | int) for text in texts):
            raise ValueError("must be text, as on the command line")
        return [word for text in texts for word in re.split(separators, str(text)) if word]

    return BeforeValidator(split)


class FileSystemItem(Schema):
    """Without a `file_size`, the test file takes all the room that the files of the test's jobs leave."""

    type: Annotated[Literal["auto", "ext4", "xfs", "ntfs"], BeforeValidator(lambda word: str(word).strip().lower())] = (
        "auto"
    )
    mkfs: Annotated[list[str], _split_at(r"\s+")] = Field(default_factory=list)
    mount: Annotated[list[str], _split_at(r"[\s,]+")] = Field(default_factory=list)
    file_size: Size | None = None

    @model_validator(mode="before")
    @classmethod
    def _type_alone(cls, data: Any) -> Any:
        return {"type": "auto" if data is True else data} if isinstance(data, str) or data is True else data

    @model_validator(mode="after")
    def _is_allowed(self) -> Self:
        if self.file_size is not None and self.file_size < SMALLEST_CAPACITY:
            raise ValueError("`file_size` must be at least 1MiB; give its unit")
        if (self.mkfs or self.mount) and self.type not in _MKFS:
            raise ValueError("options for `mkfs` and `mount` need `type: ext4` or `type: xfs`")
        self.mkfs_options()
        for option in self.mount:
            _check_setting("mount", option, f"{_OF_ANY_MOUNT} {_MOUNT[self.type]}")
        return self

    def mkfs_options(self) -> list[tuple[str, str]]:
        """Return each flag of `mkfs` that has a value, with that value."""
        if not self.mkfs:
            return []
        flags = _MKFS[self.type]
        allowed = f"the flags allowed for {self.type} are {' '.join(f'-{flag}' for flag in flags)}"
        try:
            given, others = getopt.getopt(self.mkfs, "".join(f"{flag}:" for flag in flags) + _HARMLESS_FLAGS[self.type])
        except getopt.GetoptError as error:
            raise ValueError(f"mkfs: {error}; {allowed}") from None
        if others:
            raise ValueError(f"mkfs: {others[0]!r} is no option, and ssdlab names the device and the size itself")
        found = [(flag, value) for flag, value in given if flag[1] in flags]
        for flag, value in found:
            for setting in value.split(","):
                _check_setting(f"mkfs {flag}", setting, flags[flag[1]])
        return found


def _check_setting(place: str, setting: str, allowed: str) -> None:
    name = setting.partition("=")[0]
    if allowed and name not in allowed.split():
        raise ValueError(f"{place}: {unknown('or forbidden option', name, allowed.split())}")
    if not _VALUE.fullmatch(setting):
        raise ValueError(f"{place}: {setting!r} may hold only letters, digits and _^=.-")
