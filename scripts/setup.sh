#!/bin/sh
# Installs fio if it is missing, and makes an empty .venv.
set -eu
. scripts/common.sh

find_python() {
    for python in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11}; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    return 1
}

make_venv() {
    has python3 || apt_install python3
    find_python >/dev/null || apt_install python3.11 || true
    if ! python=$(find_python); then
        echo "ssdlab needs Python 3.11 or later. Install it, or name it with: make PYTHON=/path/to/python" >&2
        exit 1
    fi
    if "$python" -c 'import ensurepip' 2>/dev/null; then
        "$python" -m venv --clear .venv
    elif "$python" -m pip --version >/dev/null 2>&1; then
        "$python" -m venv --clear --without-pip .venv
        "$python" -m pip --python .venv/bin/python install -q pip
    else
        apt_install "$("$python" -c 'import sys; print("python%d.%d-venv" % sys.version_info[:2])')"
        "$python" -m venv --clear .venv
    fi
}

has fio || apt_install fio
.venv/bin/python -m pip --version >/dev/null 2>&1 || make_venv

# Dependency groups need pip 25.1.
.venv/bin/python -m pip install -q "pip>=25.1"
