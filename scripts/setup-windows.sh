#!/bin/sh
# Adds to .venv what only Windows hosts need: the libraries of WinRM and PSRP, and the collection ansible.windows.
set -eu

[ ! -f .venv/windows.txt ] || exit 0
echo "Installing ansible.windows, pywinrm and pypsrp into .venv"
downloads=$(mktemp -d)
trap 'rm -rf "$downloads"' EXIT
.venv/bin/python -m pip install -q pywinrm pypsrp
# PyPI has the collection only within `ansible`, among a hundred others.
.venv/bin/python -m pip download -q --no-deps --only-binary :all: --dest "$downloads" 'ansible>=12'
.venv/bin/python - "$downloads"/*.whl <<'END'
import sys, sysconfig, zipfile
with zipfile.ZipFile(sys.argv[1]) as wheel:
    wanted = [name for name in wheel.namelist() if name.startswith("ansible_collections/ansible/windows/")]
    wheel.extractall(sysconfig.get_path("purelib"), wanted)
END
ls "$downloads" >.venv/windows.txt
