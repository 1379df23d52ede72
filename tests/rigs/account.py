"""An ordinary user who may use sudo with a password. The account exists only in a mount namespace of its own."""

import subprocess
from pathlib import Path

from rigs import need_root, program

NAME = "reviewer"
PASSWORD = "a test's password"
_ID = 64321

# Both homes are empty, so that nothing is left in the machine's own.
_ENTER = f"""
for name in passwd shadow group sudoers.d; do mount --bind "$0/$name" "/etc/$name"; done
mount --bind "$0/home" /home
mount --bind "$0/root" /root
chown -R {NAME}: /home/{NAME}
exec "$@"
"""


def make(folder):
    """Return the words that run a command, as root, where the account exists. Its home is `folder/home/NAME`."""
    need_root("a user's account")
    program("sudo")
    for name in ("sudoers.d", f"home/{NAME}", "root"):
        (folder / name).mkdir(parents=True)
    hashed = subprocess.check_output([program("openssl"), "passwd", "-6", PASSWORD], text=True).strip()
    (folder / "passwd").write_text(Path("/etc/passwd").read_text() + f"{NAME}:x:{_ID}:{_ID}::/home/{NAME}:/bin/sh\n")
    (folder / "group").write_text(Path("/etc/group").read_text() + f"{NAME}:x:{_ID}:\n")
    (folder / "shadow").write_text(f"root:*:::::::\n{NAME}:{hashed}:::::::\n")
    (folder / "sudoers.d" / NAME).write_text(f"Defaults timestamp_timeout=0, !lecture\n{NAME} ALL=(ALL) ALL\n")
    return [program("unshare"), "--mount", "sh", "-ec", _ENTER, folder]
