"""Run by each job of a held fio on Windows, as a script: it says so, and waits for the runner's event.

Standard input would not do. While one process waits on a pipe, Python hangs at the start of another that shares it.
"""

import ctypes
import os
import sys
import time

if __name__ == "__main__" and sys.platform == "win32":
    SYNCHRONIZE, FOR_EVER = 0x100000, -1
    kernel = ctypes.WinDLL("kernel32")
    event = kernel.OpenEventW(SYNCHRONIZE, False, sys.argv[1])
    if event:
        os.write(2, b"READY\n")
        os._exit(kernel.WaitForSingleObject(event, FOR_EVER))
    # The runner is gone, and its job is about to end fio. An exit code would not keep fio from starting.
    time.sleep(10)
