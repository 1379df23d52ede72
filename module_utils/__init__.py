"""Code that runs on hosts: Python 3.9, standard library only, relative imports only."""

import sys

if sys.version_info < (3, 9):  # noqa: UP036 - Ansible itself accepts older hosts
    sys.exit("ssdlab needs Python 3.9 or later on the host; set ansible_python_interpreter to one")
