#!/bin/sh
# Installs what the tests run against. What cannot be had is reported, and its tests are skipped.
set -eu
. scripts/common.sh

cache="${XDG_CACHE_HOME:-$HOME/.cache}/ssdlab"
missing=""
has sshd || missing="$missing openssh-server"
has ssh || missing="$missing openssh-client"
has sudo || missing="$missing sudo"
has losetup || missing="$missing mount"
has blkparse || missing="$missing blktrace"
has chromium || missing="$missing chromium"
has firefox-esr || missing="$missing firefox-esr"
has pdftohtml || missing="$missing poppler-utils"
[ -d /usr/share/fonts/truetype/liberation ] || missing="$missing fonts-liberation"
has tmux || missing="$missing tmux"
has ssconvert || missing="$missing gnumeric"
has nvme || missing="$missing nvme-cli"
has hdparm || missing="$missing hdparm"
has sg_format || missing="$missing sg3-utils"
has mkfs.xfs || missing="$missing xfsprogs"
has nbdkit || missing="$missing nbdkit"
has nbdfuse || missing="$missing libnbd-bin"
has cc || missing="$missing gcc libc6-dev"
has mmdebstrap || missing="$missing mmdebstrap debian-archive-keyring"
[ -e /usr/include/fuse3/fuse.h ] || missing="$missing libfuse3-dev"
has go || [ -x "$cache/bin/influxd" ] || missing="$missing golang-go"
if [ -n "$missing" ]; then
    # shellcheck disable=SC2086
    apt_install $missing || echo "Could not install:$missing"
fi

# Debian's InfluxDB lacks the v2 API.
if [ ! -x "$cache/bin/influxd" ]; then
    echo "Building InfluxDB 1.8 into $cache/bin, which takes a few minutes"
    GOBIN="$cache/bin" go install github.com/influxdata/influxdb/cmd/influxd@v1.8.10 || echo "Could not build InfluxDB"
fi

if [ ! -x "$cache/fio-newest/bin/fio" ]; then
    micromamba create -q -y -p "$cache/fio-newest" --override-channels -c conda-forge fio ||
        echo "Could not install the newest fio, which needs micromamba"
fi

# Debian 11 has the oldest fio and nvme-cli that ssdlab supports, and Debian 13 has a recent nvme-cli.
sh scripts/extract-debian.sh "$cache/debian/bullseye" bullseye fio,nvme-cli || echo "Could not unpack Debian 11's tools"
sh scripts/extract-debian.sh "$cache/debian/trixie" trixie nvme-cli || echo "Could not unpack Debian 13's tools"

if [ ! -e "$cache/node_modules/axe-core/axe.min.js" ]; then
    { has npm || apt_install npm; } && npm install --silent --no-save --prefix "$cache" axe-core@4.14.1 ||
        echo "Could not install axe-core, which needs npm"
fi

# Hosts may have no more than Python 3.9.
if [ ! -x "$cache/python-oldest/bin/python" ]; then
    micromamba create -q -y -p "$cache/python-oldest" --override-channels -c conda-forge python=3.9 ||
        echo "Could not install Python 3.9, which needs micromamba"
fi

# The newest ansible-core needs a newer Python than the oldest that ssdlab runs on.
if [ ! -x "$cache/newest/bin/actionlint" ]; then
    micromamba create -q -y -p "$cache/newest" --override-channels -c conda-forge python=3.13 actionlint ||
        echo "Could not install Python 3.13 and actionlint, which needs micromamba"
fi
