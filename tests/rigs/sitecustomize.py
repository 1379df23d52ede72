"""Runs in the guest: keeps what Python compiles from Ansible's archives, which is most of a task's time there."""

import zipimport

compile_source = zipimport._compile_source


def cached(path, source):
    import marshal  # noqa: PLC0415
    import os  # noqa: PLC0415
    import zlib  # noqa: PLC0415

    kept = f"/var/cache/compiled/{zlib.crc32(source)}-{len(source)}"
    try:
        with open(kept, "rb") as stream:
            return marshal.load(stream)
    except (OSError, EOFError):
        code = compile_source(path, source)
        # Two modules may run at once, and neither may read half a file.
        with open(f"{kept}.{os.getpid()}", "wb") as stream:
            marshal.dump(code, stream)
        os.replace(stream.name, kept)
        return code


zipimport._compile_source = cached
