"""The process under which `ssdlab start` leaves a playbook. It is run as a script, and needs no more than Python.

    supervisor.py WORDS LOG COMMAND...

It passes the playbook's output on until a line begins with WORDS, which the run's folder follows. From then on all the
output is in that folder's file LOG, and nothing more goes to the terminal.
"""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


def supervise(words: bytes, log_name: str, command: list[str]) -> int:
    """Return the playbook's exit status."""
    # An interrupt is for the playbook, whose last words must still be taken.
    signal.signal(signal.SIGINT, lambda *_: None)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as playbook:
        assert playbook.stdout is not None
        printed, log = [], None
        for line in playbook.stdout:
            printed.append(line)
            if log is None:
                _pass_on(line, playbook)
                if line.startswith(words):
                    log = Path(os.fsdecode(line.removeprefix(words).removesuffix(b"\n")), log_name)
                    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if log:
                # A full disk must not end the playbook.
                with suppress(OSError), log.open("ab") as stream:
                    stream.writelines(printed)
                printed.clear()
    return playbook.returncode


def _pass_on(line: bytes, playbook: subprocess.Popen[bytes]) -> None:
    """A playbook whose plan nobody is left to see goes no further."""
    try:
        os.write(sys.stdout.fileno(), line)
    except BrokenPipeError:
        playbook.terminate()


if __name__ == "__main__":
    sys.exit(supervise(os.fsencode(sys.argv[1]), sys.argv[2], sys.argv[3:]))
