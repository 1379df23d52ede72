"""The drive of recorder.c, which records every I/O, and the step of a test that each belongs to."""

from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rigs import fuse

SOURCE = Path(__file__).with_name("recorder.c")
# The kernel may split a larger I/O on its way to the drive.
LARGEST_WHOLE_IO = 256 * 1024


class Io(NamedTuple):
    time: float
    kind: str
    offset: int
    size: int

    @property
    def end(self):
        return self.offset + self.size


@dataclass
class Stretch:
    """The I/O from one mark to the next."""

    mark: str
    time: float
    ios: list[Io] = field(default_factory=list)


@dataclass(frozen=True)
class Recorder:
    path: str
    mark_file: Path
    record: Path

    def mark(self, words):
        with self.mark_file.open("a") as stream:
            stream.write(f"{words}\n")

    def stretches(self):
        """Return the record so far."""
        self.mark("read")
        found = [Stretch("attached", 0.0)]
        for line in self.record.read_text().splitlines():
            time, kind, rest = line.split(" ", 2)
            if kind == "mark":
                found.append(Stretch(rest, float(time)))
            else:
                found[-1].ios.append(Io(float(time), kind, *map(int, rest.split())))
        return found


def marking_fio(fio, recorders, script):
    """Return a path that runs the real fio, and marks the record of each of its targets when the runner releases it.

    The mark is the path of the step's job file. The release is a line on standard input, which waits for the mark.
    bash unblocks the signal that the runner has blocked for fio, so it is blocked again.
    """
    marks = "; ".join(f'grep -qw {one.path} "$step" && echo "$step" >>{one.mark_file}' for one in recorders)
    script.write_text(f"""#!/bin/bash
[[ "$*" == *--exec_prerun* ]] || exec {fio} "$@"
step="$PWD/${{@: -1}}"
exec env --block-signal=CHLD {fio} "$@" < <(exec 2>&-; read -r line && {{ {marks}; echo; cat; }})
""")
    script.chmod(0o755)
    return str(script)


@contextmanager
def recording(folder, capacity, sector_size):
    """The drive as a loop device, whose queue hands on each I/O by itself."""
    record = folder.with_suffix(".record")
    with fuse.block_device(SOURCE, folder, (capacity, record), sector_size) as path:
        setting = Path("/sys/block", Path(path).name, "queue/nomerges")
        before = setting.read_text()
        setting.write_text("2")
        try:
            yield Recorder(path, folder / "mark", record)
        finally:
            setting.write_text(before)
