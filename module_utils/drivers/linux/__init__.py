"""Drivers on Linux, which are kernel modules."""
