#!/bin/sh
# Builds the wheel, and from its files the collection's archive: "dist.sh FOLDER".
set -eu

folder=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python -m pip wheel -q --no-deps --wheel-dir "$work" .
python -m zipfile --extract "$work"/*.whl "$work/unpacked"
collection="$work/unpacked/ansible_collections/ssd/lab"
cp LICENSE CHANGELOG.md "$collection"
sed -n '/extra ==/d; s/^Requires-Dist: //p' "$work"/unpacked/*.dist-info/METADATA >"$collection/requirements.txt"
mkdir -p "$folder"
cp "$work"/*.whl "$folder"
ansible-galaxy collection build --force --output-path "$folder" "$collection" </dev/null
