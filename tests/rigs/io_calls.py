"""A witness below fio: the reads, writes and syncs of its engine psync, as io_calls.c notes them."""

from pathlib import Path
from typing import NamedTuple

from rigs import build_library


class Call(NamedTuple):
    kind: str
    time: float
    thread: int
    nice: int
    file: int
    is_direct: int
    offset: int
    size: int


class WitnessedFio:
    """`path` runs the real fio with the witness."""

    def __init__(self, fio, folder):
        self.path, self._record = str(folder / "witnessed-fio"), folder / "io-calls"
        library = build_library("io_calls", folder)
        Path(self.path).write_text(f'#!/bin/bash\nIO_CALLS={self._record} LD_PRELOAD={library} exec {fio} "$@"\n')
        Path(self.path).chmod(0o755)

    def take_calls(self):
        """Return the calls since the last time, of the threads that a job has given a `nice` value."""
        lines = [line.split() for line in self._record.read_text().splitlines()]
        self._record.unlink()
        calls = (Call(kind, float(time), *map(int, rest)) for kind, time, *rest in lines)
        return sorted((call for call in calls if call.nice), key=lambda call: call.time)
