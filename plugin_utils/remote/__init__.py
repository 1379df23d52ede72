"""Shipping the runner to a host, and following it there."""
