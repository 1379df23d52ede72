"""Runs a command line as WinRM and OpenSSH do: in a job that ends all its processes when the command is over.

It runs under Wine. PowerShell needs the console that it gives, and Python the pipes.
"""

import ctypes
import json
import struct
import subprocess
import sys
from pathlib import Path

KILL_ON_CLOSE, BREAKAWAY_OK, EXTENDED_LIMITS = 0x2000, 0x800, 9
MACHINE = json.loads(Path(r"C:\rig\machine.json").read_text())

kernel = ctypes.WinDLL("kernel32")
job = kernel.CreateJobObjectW(None, None)
limits = struct.pack("<16xI124x", KILL_ON_CLOSE | BREAKAWAY_OK * MACHINE["breakaway"])
assert kernel.SetInformationJobObject(job, EXTENDED_LIMITS, limits, len(limits))
assert kernel.AssignProcessToJobObject(job, ctypes.c_void_p(-1))
folder = Path(sys.argv[1])
command, given = (folder / "command").read_text(encoding="utf-8"), (folder / "in").read_bytes()
done = subprocess.run(command, input=given, capture_output=True, check=False, creationflags=subprocess.CREATE_NO_WINDOW)
(folder / "out").write_bytes(done.stdout)
(folder / "err").write_bytes(done.stderr)
sys.exit(done.returncode)
