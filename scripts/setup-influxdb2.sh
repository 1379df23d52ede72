#!/bin/sh
# Builds InfluxDB 2.7 from its makers' Go module, for `make test-all`. It needs Go and Rust, and about ten CPU-minutes.
set -eu
. scripts/common.sh

server="${XDG_CACHE_HOME:-$HOME/.cache}/ssdlab/bin/influxd2"
[ -x "$server" ] && exit 0
if ! has go || ! has cargo || ! has pkg-config; then
    echo "Could not build InfluxDB 2.7, which needs go, cargo and pkg-config"
    exit 0
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
echo "Building InfluxDB 2.7 into $server"
cd "$work"
go mod download github.com/influxdata/influxdb/v2@v2.7.12 github.com/influxdata/flux@v0.196.1
modules="$(go env GOMODCACHE)/github.com/influxdata"

# The server links Flux's library, which is written in Rust, and finds it through pkg-config.
flux="$modules/flux@v0.196.1/libflux"
RUSTFLAGS=--cap-lints=allow CARGO_PROFILE_DEV_DEBUG=0 cargo build --quiet --locked --manifest-path "$flux/Cargo.toml" \
    -p flux --no-default-features --features cffi --target-dir "$work/target"
cat >"$work/flux.pc" <<END
Name: flux
Version: 0.196.1
Description: libflux
Libs: $work/target/debug/libflux.a -ldl -lm -lpthread
Cflags: -I$flux/include
END

# Its go.mod replaces a module, so `go install` refuses it.
cd "$modules/influxdb/v2@v2.7.12"
PKG_CONFIG_PATH="$work" CGO_CFLAGS=-O0 go build -tags sqlite_foreign_keys,sqlite_json -o "$server" ./cmd/influxd
