"""The Windows side of the host code. `ioctl` and `storage` are plain data, and import on any system."""
