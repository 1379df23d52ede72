"""Recorded I/O: reading it as a stream, describing it, and fitting it to a device."""
