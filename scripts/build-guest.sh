#!/bin/sh
# Builds the Debian guest that the drive tests boot in QEMU: "build-guest.sh FOLDER". Needs root.
set -eu
PATH="$PATH:/usr/sbin:/sbin"

folder=$1
recipe=$(sha256sum <"$0")
[ "$(cat "$folder/recipe" 2>/dev/null)" != "$recipe" ] || exit 0
echo "Building the test guest into $folder, which takes a few minutes"
mkdir -p "$folder"
rm -f "$folder/recipe"
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"

debian() {
    mmdebstrap --quiet --architectures=amd64 --aptopt='Acquire::Check-Valid-Until "false"' \
        --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
        --dpkgopt='path-exclude=/usr/share/locale/*' "$@"
}

# Modules that the guest has no use for would only slow depmod down.
unused=""
for part in sound net/netfilter drivers/gpu drivers/media drivers/net/ethernet drivers/net/wireless drivers/iio \
    drivers/infiniband drivers/staging drivers/usb drivers/hid drivers/hwmon drivers/input drivers/comedi; do
    unused="$unused --dpkgopt=path-exclude=/lib/modules/*/kernel/$part/*"
done
set -f
# shellcheck disable=SC2016,SC2086
debian --variant=apt $unused \
    --include=linux-image-amd64,systemd-sysv,libpam-systemd,sudo,udev,dbus,iproute2,procps,python3,openssh-server \
    --include=fio,nvme-cli,hdparm,sg3-utils,mdadm,lvm2,zfs-fuse,fdisk,e2fsprogs \
    --include=python3-apt,dkms,linux-headers-amd64,dnf,rpm,samba,cifs-utils,xfsprogs \
    --setup-hook='mkdir -p "$1/etc/initramfs-tools/conf.d"' \
    --setup-hook='printf "MODULES=list\nCOMPRESS=gzip\n" >"$1/etc/initramfs-tools/conf.d/guest"' \
    --setup-hook='mkdir -p "$1/usr/share/initramfs-tools/modules.d"' \
    --setup-hook='printf "virtio_pci\nvirtio_blk\next4\n" >"$1/usr/share/initramfs-tools/modules.d/guest"' \
    bookworm "$root"
set +f

# The oldest and the newest nvme-cli that Debian has, each with its own C library.
other_nvme_cli() {
    debian --variant=extract --include=nvme-cli "$1" "$root/opt/$1" "http://deb.debian.org/debian" ||
        debian --variant=extract --include=nvme-cli "$1" "$root/opt/$1" "http://archive.debian.org/debian"
}
other_nvme_cli bullseye
other_nvme_cli trixie

cat >"$root/etc/systemd/network/guest.network" <<'END'
[Match]
Type=ether
[Network]
Address=10.0.2.15/24
END
echo guest >"$root/etc/hostname"
echo "/dev/vda / ext4 defaults 0 0" >"$root/etc/fstab"
# QEMU boots the initramfs from outside the guest.
sed -i 's/^update_initramfs=.*/update_initramfs=no/' "$root/etc/initramfs-tools/update-initramfs.conf"
sed -i 's/^UsePAM .*/UsePAM no/' "$root/etc/ssh/sshd_config"
systemctl -q --root="$root" enable systemd-networkd
systemctl -q --root="$root" mask systemd-networkd-wait-online zfs-fuse e2scrub_reap getty@tty1 serial-getty@ttyS0 \
    apt-daily.timer apt-daily-upgrade.timer fstrim.timer e2scrub_all.timer dpkg-db-backup.timer dnf-makecache.timer \
    smbd nmbd samba-ad-dc
rm -f "$folder/key" "$folder/key.pub" "$folder/root.img"
ssh-keygen -q -t ed25519 -N "" -C guest -f "$folder/key"
install -D -m 600 "$folder/key.pub" "$root/root/.ssh/authorized_keys"
cp "$root/etc/ssh/ssh_host_ed25519_key.pub" "$folder/host.pub"
cp "$root"/boot/vmlinuz-* "$folder/kernel"
cp "$root"/boot/initrd.img-* "$folder/initrd"
mke2fs -q -t ext4 -d "$root" "$folder/root.img" 4G >/dev/null
echo "$recipe" >"$folder/recipe"
