"""Files that stand in for a drive, and the note beside each which shows that ssdlab alone has written to it."""

from __future__ import annotations

import json
import mmap
import os
import shutil
import stat
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..platform.files import native
from ..schema import display, job_file
from ..schema.devices import Device, Entry
from ..schema.errors import LabError
from ..system import atomic

_BEAT_S = 0.5
# How long after the last beat a write may still have been ssdlab's own.
_MARGIN_NS = 3 * 10**9

__all__ = ["native"]

# The only folder that is created for a file. Any other missing folder may be a mistyped mount point.
HOME = "~/.ssdlab"


def _note_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.ssdlab")


def _write_note(path: Path, file: os.stat_result, *, writing: bool) -> None:
    """While ssdlab is `writing`, the file's modification time is held against that of the note."""
    state = {"inode": file.st_ino, "size": file.st_size, "modified_ns": None if writing else file.st_mtime_ns}
    atomic.write_text(_note_path(path), json.dumps(state))


@contextmanager
def noting_writes(path: Path, file: os.stat_result) -> Iterator[None]:
    """Touch the note all through this block, so that after a crash it tells when ssdlab stopped writing."""
    _write_note(path, file, writing=True)
    done = threading.Event()

    def beat() -> None:
        while not done.wait(_BEAT_S):
            with suppress(OSError):
                os.utime(_note_path(path))

    beating = threading.Thread(target=beat, daemon=True)
    beating.start()
    try:
        yield
    finally:
        done.set()
        beating.join()


def was_left_open(path: Path) -> bool:
    return json.loads(_note_path(path).read_text(encoding="utf-8"))["modified_ns"] is None


def _matches_note(path: Path, file: os.stat_result) -> bool:
    try:
        note = _note_path(path).lstat()
        if note.st_uid != file.st_uid:
            return False
        state = json.loads(_note_path(path).read_text(encoding="utf-8"))
        if state["inode"] != file.st_ino:
            return False
        if state["modified_ns"] is None:
            # An erase passes through size 0.
            return file.st_size in (0, state["size"]) and file.st_mtime_ns <= note.st_mtime_ns + _MARGIN_NS
        return bool(state["modified_ns"] == file.st_mtime_ns)
    except (OSError, ValueError, KeyError, TypeError):
        return False


def resolve(entry: Entry) -> Device:
    named = Path(os.path.expanduser(entry.file or ""))
    if not named.is_absolute():
        raise LabError(f"{entry.file} is not a full path on this host")
    if named.drive.startswith("\\\\"):  # Even a look at it would open the device or the share.
        raise _no_place(named)
    if named.is_symlink():
        raise LabError(f"{named} is a link to {os.readlink(named)}; `file` must name a regular file itself")
    path = named.resolve()
    if path.exists() and not path.is_file():
        raise LabError(f"{path} is not a regular file; name a drive by `serial`, `wwn` or `path`")
    if not native.is_place_for_a_file(path):
        raise _no_place(path)
    if not path.parent.is_dir() and path.parent != Path(HOME).expanduser().resolve():
        raise LabError(f"the folder {path.parent} does not exist")
    job_file.escape_filename(str(path))
    sector_size = _direct_read_unit(path, entry.size or 0) if entry.read_only else _direct_io_unit(path)
    return Device("file", str(path), entry.size or 0, sector_size)


def nearest_folder(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if folder.is_dir())


def open_existing(entry: Entry, device: Device, *, write: bool) -> int | None:
    try:
        descriptor = native.open_existing(device.path, write=write)
    except FileNotFoundError:
        return None
    try:
        file = os.fstat(descriptor)
        if not stat.S_ISREG(file.st_mode):
            raise LabError(f"{device.path} is not a regular file")
        if entry.read_only:
            return descriptor
        if not entry.destroy_data and not is_ours(device.path, file):
            raise LabError(
                f"{device.path} exists, and ssdlab did not create it or was not the last to write it; "
                "to overwrite it, set `destroy_data: true` on it"
            )
        if not os.access(device.path, os.W_OK):
            raise LabError(f"{device.path} cannot be written by this user")
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


def is_ours(path: str, file: os.stat_result) -> bool:
    """Tell whether ssdlab made the file and was the last to write it.

    A note that a crash left open cannot tell a write just after the crash from ssdlab's own, but a signature can.
    """
    return _matches_note(Path(path), file) and not (was_left_open(Path(path)) and native.holds(path))


def check_idle(device: Device, descriptor: int) -> None:
    if reason := native.refusal(device.path, os.fstat(descriptor)):
        raise LabError(f"{device.path} {reason}")


def create(device: Device) -> int:
    path = Path(device.path)
    path.parent.mkdir(exist_ok=True)
    descriptor = native.create(device.path)
    _write_note(path, os.fstat(descriptor), writing=True)
    return descriptor


def resize(descriptor: int, device: Device) -> None:
    """Give the file its size and reserve the space, so that a test cannot run out of it."""
    if os.fstat(descriptor).st_size != device.capacity:
        native.set_size(descriptor, device.capacity)


def check_space(needs: dict[Path, int]) -> None:
    """Refuse if the paths, grown to these sizes, do not fit together on their file systems."""
    by_file_system: dict[int, list[Path]] = {}
    for path in needs:
        by_file_system.setdefault(nearest_folder(path).stat().st_dev, []).append(path)
    for paths in by_file_system.values():
        held = {path: native.bytes_held(path) if path.is_file() else 0 for path in paths}
        needed = sum(max(0, needs[path] - held[path]) for path in paths)
        free = shutil.disk_usage(nearest_folder(paths[0])).free
        if needed > free:
            raise LabError(
                f"too little disk space for {' and '.join(map(str, paths))}: "
                f"{display.size(needed)} more is needed, and {display.size(free)} is free"
            )


def _no_place(path: Path) -> LabError:
    return LabError(f"{path} is no place for a file; name a drive by `serial`, `wwn` or `path`")


def _direct_read_unit(path: Path, size: int) -> int:
    """Return the smallest direct read that a `read_only` file takes, which must have its size already."""
    if not path.exists() or path.stat().st_size < size:
        raise LabError(f"{path} is `read_only`, so it must exist and have at least its `size` of {display.size(size)}")
    with open(native.open_existing(str(path), write=False), "rb", buffering=0) as file, mmap.mmap(-1, 4096) as page:
        for unit in (512, 4096):
            with suppress(OSError), native.direct(file.fileno()), memoryview(page)[:unit] as block:
                file.seek(unit)
                file.readinto(block)
                return unit
    raise LabError(f"a direct read of {path} fails; put the file on a local disk")


def _direct_io_unit(path: Path) -> int:
    """Return the smallest direct write that the file system takes."""
    folder = nearest_folder(path)
    with ExitStack() as stack:
        try:
            probe = stack.enter_context(native.probe_beside(path, folder))
        except OSError as error:
            raise LabError(f"no file can be created in {folder}: {error.strerror}") from None
        page = stack.enter_context(mmap.mmap(-1, 4096))
        for unit in (512, 4096):
            try:
                with native.direct(probe), memoryview(page)[:unit] as block:
                    os.lseek(probe, unit, os.SEEK_SET)
                    os.write(probe, block)
            except OSError as error:
                reason = error.strerror
            else:
                return unit
    raise LabError(f"a direct write in {folder} fails ({reason}); put the file on a local disk with free space")
