#!/bin/sh
# In the guest: packs a built labdisk.ko as a .deb and an .rpm in /srv/repository, which becomes apt's only source.
# The repository also gets hdparm, from the guest's own copy.
set -eu
module=$1
target=/lib/modules/$(uname -r)/extra
mkdir -p /srv/repository
cd /srv/repository

deb() {
    mkdir -p "/tmp/$1/DEBIAN" "/tmp/$1$3"
    cp "$2" "/tmp/$1$3"
    printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: none\nDescription: test\n' "$1" "$4" >"/tmp/$1/DEBIAN/control"
    dpkg-deb -Znone --build "/tmp/$1" "$1-$4.deb" >/dev/null
}
deb hdparm /usr/sbin/hdparm /sbin 99
deb labdisk "$module" "$target" 1.0
for package in ./*.deb; do
    dpkg-deb --field "$package"
    printf 'Filename: %s\nSize: %s\nSHA256: %s\n\n' "$package" "$(stat -c %s "$package")" "$(sha256sum <"$package" | cut -c-64)"
done >Packages
deb labdisk "$module" "$target" 1.1
echo "deb [trusted=yes] file:/srv/repository ./" >/etc/apt/sources.list

cat >/tmp/labdisk.spec <<END
Name: labdisk
Version: 1.0
Release: 1
Summary: test
License: Apache-2.0
AutoReqProv: no
%description
%install
install -D $module %{buildroot}$target/labdisk.ko
%files
$target/labdisk.ko
END
rpmbuild --quiet -bb --define "_rpmdir $PWD" --define "_rpmfilename labdisk.rpm" --define "__os_install_post %{nil}" \
    /tmp/labdisk.spec
