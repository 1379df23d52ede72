"""Runs a command line as WinRM and OpenSSH do: in a job that ends all its processes when the command is over.

It runs under Wine. PowerShell needs the console that it gives, and Python the pipes. With `--psrp`, the command is
PowerShell as a PSRP server, for as long as the input is open.
"""

import ctypes
import json
import struct
import subprocess
import sys
import threading
from pathlib import Path

KILL_ON_CLOSE, BREAKAWAY_OK, EXTENDED_LIMITS = 0x2000, 0x800, 9
WITH_CONSOLE = {"creationflags": subprocess.CREATE_NO_WINDOW}
MACHINE = json.loads(Path(r"C:\rig\machine.json").read_text())


def enter_job(may_break_away):
    kernel = ctypes.WinDLL("kernel32")
    job = kernel.CreateJobObjectW(None, None)
    limits = struct.pack("<16xI124x", KILL_ON_CLOSE | BREAKAWAY_OK * may_break_away)
    assert kernel.SetInformationJobObject(job, EXTENDED_LIMITS, limits, len(limits))
    assert kernel.AssignProcessToJobObject(job, ctypes.c_void_p(-1))


def run_command(folder):
    command, given = (folder / "command").read_text(encoding="utf-8"), (folder / "in").read_bytes()
    done = subprocess.run(command, input=given, capture_output=True, check=False, **WITH_CONSOLE)
    (folder / "out").write_bytes(done.stdout)
    (folder / "err").write_bytes(done.stderr)
    return done.returncode


def serve_psrp():
    def copy(source, target):
        for line in source:
            target.write(line)
            target.flush()

    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    server = subprocess.Popen("powershell -NoLogo -NoProfile -ServerMode", **pipes, **WITH_CONSOLE)
    threading.Thread(target=copy, args=[server.stdout, sys.stdout.buffer], daemon=True).start()
    copy(sys.stdin.buffer, server.stdin)
    server.kill()


enter_job(MACHINE["breakaway"])
sys.exit(serve_psrp() if sys.argv[1] == "--psrp" else run_command(Path(sys.argv[1])))
