"""This system's way with stripes and file systems, with serving a share, and with mounting one."""

import sys

if sys.platform == "win32":
    from ..windows import smb_client as client
    from ..windows import smb_server as server
    from ..windows import spaces as storage
else:
    from . import cifs as client
    from . import linux_storage as storage
    from . import samba as server

__all__ = ["client", "server", "storage"]
