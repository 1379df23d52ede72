#!/bin/sh
# Installs what only the benchmarks need.
set -eu
. scripts/common.sh

venv="${XDG_CACHE_HOME:-$HOME/.cache}/ssdlab/bench-fio"
[ -x /usr/bin/time ] || apt_install time
if [ ! -x "$venv/bin/bench-fio" ]; then
    .venv/bin/python -m venv --clear --without-pip "$venv"
    .venv/bin/python -m pip --python "$venv/bin/python" install -q fio-plot
fi
