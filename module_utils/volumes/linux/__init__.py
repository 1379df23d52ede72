"""Volumes on Linux: md arrays, Samba and the kernel's SMB client."""
