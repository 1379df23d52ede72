#!/bin/sh
# Unpacks packages of another Debian release, with all that they need: "extract-debian.sh FOLDER RELEASE PACKAGE,...".
# FOLDER/wrappers gets a script for fio and for nvme, which starts the program with that release's own C library.
set -eu
PATH="$PATH:/usr/sbin:/sbin"

folder=$1 release=$2 packages=$3
[ "$(cat "$folder/packages" 2>/dev/null)" != "$packages" ] || exit 0
echo "Unpacking $packages of Debian $release into $folder"

extract() {
    rm -rf "$folder"
    mkdir -p "$folder"
    mmdebstrap --quiet --architectures=amd64 --aptopt='Acquire::Check-Valid-Until "false"' --variant=extract \
        --include="$packages" "$release" "$folder" "$1"
}
extract http://deb.debian.org/debian || extract http://archive.debian.org/debian

libraries="$folder/lib/x86_64-linux-gnu:$folder/usr/lib/x86_64-linux-gnu:$folder/usr/lib/x86_64-linux-gnu/ceph"
loader=$(find "$folder" -path '*x86_64-linux-gnu/ld-linux-x86-64.so.2' | head -n 1)
mkdir "$folder/wrappers"
for program in "$folder/usr/bin/fio" "$folder/usr/sbin/nvme"; do
    [ -x "$program" ] || continue
    wrapper="$folder/wrappers/$(basename "$program")"
    printf '#!/bin/sh\nexec "%s" --library-path "%s" "%s" "$@"\n' "$loader" "$libraries" "$program" >"$wrapper"
    chmod +x "$wrapper"
done
echo "$packages" >"$folder/packages"
