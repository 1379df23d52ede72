"""Ansible's way into a Wine prefix. It stands in for WinRM, PSRP and SSH."""

import shutil
import sys
from pathlib import Path

from ansible.plugins.connection import ConnectionBase

sys.path.append(str(Path(__file__).parents[3]))

from rigs import windows

DOCUMENTATION = """
name: wine
short_description: Run tasks under Wine
description: Each command runs in a job of its own, as with WinRM.
author: ssdlab maintainers
options:
  prefix:
    description: The Wine prefix.
    vars: [{name: ansible_wine_prefix}]
"""


class Connection(ConnectionBase):
    transport = "wine"
    module_implementation_preferences = (".ps1", ".exe", "")
    allow_executable = False
    has_pipelining = always_pipeline_modules = True
    _shell_type = "powershell"

    def _connect(self):
        self._connected = True
        return self

    def exec_command(self, cmd, in_data=None, sudoable=True):
        super().exec_command(cmd, in_data, sudoable)
        done = windows.execute(self.get_option("prefix"), cmd, in_data or b"")
        return done.returncode, done.stdout, done.stderr

    def put_file(self, in_path, out_path):
        shutil.copyfile(in_path, windows.local(self.get_option("prefix"), out_path))

    def fetch_file(self, in_path, out_path):
        shutil.copyfile(windows.local(self.get_option("prefix"), in_path), out_path)

    def close(self):
        self._connected = False
