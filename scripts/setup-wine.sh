#!/bin/sh
# Builds the Wine host of the Windows tests. What cannot be had is reported, and its tests are skipped.
set -eu
. scripts/common.sh

missing=""
has wine || missing="$missing wine wine64"
has x86_64-w64-mingw32-gcc || missing="$missing gcc-mingw-w64-x86-64-win32"
has curl || missing="$missing curl"
if [ -n "$missing" ]; then
    # shellcheck disable=SC2086
    apt_install $missing || echo "Could not install:$missing"
fi
sh scripts/build-wine.sh "${XDG_CACHE_HOME:-$HOME/.cache}/ssdlab/wine" || echo "Could not build the Wine host"
