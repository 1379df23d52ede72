"""An OpenSSH server that lets a user in with a key made for it."""

import getpass
import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from rigs import account, free_port, listens, program, stop, wait_for


def check():
    for name in ("sshd", "ssh-keygen", "ssh"):
        program(name)


def start(folder, *, with_sudo=False):
    """Return the server's process id, and the inventory variables that reach it.

    They log in as the current user, or `with_sudo` as an ordinary one.
    """
    check()
    folder.mkdir()
    for key in ("host", "client"):
        subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    port, keys, user, within = free_port(), folder / "client.pub", getpass.getuser(), []
    if with_sudo:
        keys, user, within = ".authorized_keys", account.NAME, account.make(folder / "account")
        shutil.copy(folder / "client.pub", folder / "account/home" / user / keys)
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {keys}\n"
        "PidFile none\nStrictModes no\nUsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"
        "Subsystem sftp internal-sftp\n"
    )
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    return launch(folder, port, within), {
        "ansible_host": "127.0.0.1",
        "ansible_port": port,
        "ansible_user": user,
        "ansible_ssh_private_key_file": str(folder / "client"),
        "ansible_ssh_common_args": f"-o UserKnownHostsFile={folder}/known_hosts",
    }


def launch(folder, port, within=()):
    with (folder / "log").open("ab") as log:
        command = [*within, program("sshd"), "-D", "-e", "-f", folder / "config"]
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
    wait_for(lambda: listens(port), "sshd")
    return server.pid


class Server:
    def __init__(self, folder):
        self.folder = folder
        self.pid, self.variables = start(folder)

    def cut(self):
        """End the server and the connections that it has accepted."""
        children = subprocess.run(["ps", "-o", "pid=", "--ppid", str(self.pid)], capture_output=True, check=False)
        stop(self.pid, self.folder)
        for pid in children.stdout.split():
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)

    def restore(self):
        self.pid = launch(self.folder, self.variables["ansible_port"])
