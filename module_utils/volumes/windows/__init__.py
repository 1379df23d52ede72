"""Volumes on Windows: Storage Spaces and its own SMB server and client."""
