#!/bin/sh
# Builds Windows programs and a Wine prefix for the tests: "build-wine.sh FOLDER". Needs micromamba.
set -eu

folder=$1
sources=$PWD/tests/rigs/windows
recipe=$(cat "$0" "$sources"/*.c | sha256sum)
[ "$(cat "$folder/recipe" 2>/dev/null)" != "$recipe" ] || exit 0
echo "Building the Wine host into $folder, which takes a few minutes"
rm -rf "$folder"
mkdir -p "$folder/build"
cd "$folder/build"

for_windows() { micromamba create -q -y -p "$PWD/$1" --platform win-64 --override-channels -c conda-forge "$2"; }
for_windows powershell 'powershell=7.5'
mv powershell/powershell ../powershell
cp ../powershell/pwsh.exe ../powershell/powershell.exe
# ansible-core 2.19 compiles its C# with debugging symbols, which this writes.
for_windows dotnet dotnet-runtime
find dotnet -name Microsoft.DiaSymReader.Native.amd64.dll -exec cp {} ../powershell ';'

# Python, laid out as python.org's embeddable package is.
for_windows python 'python=3.13'
mkdir ../python
cp python/python.exe python/python3*.dll python/vcruntime140*.dll python/zlib.dll python/DLLs/*.pyd ../python
(cd python/Library/bin && cp ffi-8.dll libbz2.dll libcrypto-3-x64.dll liblzma.dll libmpdec-4.dll "$folder/python")
(cd python/Lib && rm -rf test site-packages idlelib ensurepip tkinter && python3 -I -m zipfile -c "$folder/python/python313.zip" ./*)
printf 'python313.zip\n.\n' >../python/python313._pth

# The version that ssdlab downloads.
curl -fsSO http://deb.debian.org/debian/pool/main/f/fio/fio_3.39.orig.tar.gz
echo "501237032d617fb5dd3752974242e8c741fe345f4efa2492d52ccd5ddf945d7b fio_3.39.orig.tar.gz" | sha256sum -c --quiet
tar -xf fio_3.39.orig.tar.gz --one-top-level=fio --strip-components=1
(
    cd fio
    CROSS_COMPILE=x86_64-w64-mingw32- ./configure --disable-native --disable-optimizations
    MAKEFLAGS="" make -j2 fio
    x86_64-w64-mingw32-strip -o "$folder/fio.exe" fio.exe
    x86_64-w64-mingw32-gcc -c "$sources/disk_length.c"
    rm fio.exe
    MAKEFLAGS="" make fio LDFLAGS="-static disk_length.o -Wl,--wrap=__imp_DeviceIoControl"
    x86_64-w64-mingw32-strip -o "$folder/fio-for-disks.exe" fio.exe
) >fio.log 2>&1 || { tail fio.log; exit 1; }
x86_64-w64-mingw32-gcc -municode -o ../tool.exe "$sources/tool.c"

export WINEPREFIX="$folder/prefix" WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml="
{ wineboot --init && winecfg -v win10 && wineserver --wait; } </dev/null >/dev/null 2>&1
cd ..
rm -rf build
echo "$recipe" >recipe
