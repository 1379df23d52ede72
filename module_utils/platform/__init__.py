"""What each operating system does in its own way to find disks, open files, read sensors and start fio.

Each file here has a protocol, which the file of the same name in `linux` and in `windows` implements.
"""
