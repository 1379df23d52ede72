"""What each of fio's jobs prints when it waits at the hold, and after its last I/O."""

READY = "READY"
DONE = "DONE"
