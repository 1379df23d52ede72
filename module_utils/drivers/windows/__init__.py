"""Drivers on Windows, which come as packages or installers."""
