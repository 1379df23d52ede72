# Shared by the set-up scripts, which run from the checkout's root.

# Debian keeps sshd and losetup out of an ordinary user's PATH.
PATH="$PATH:/usr/sbin:/sbin"

has() { command -v "$1" >/dev/null 2>&1; }

apt_install() {
    if ! has apt-get; then
        echo "Please install: $*" >&2
        return 1
    fi
    as_root=""
    if [ "$(id -u)" != 0 ]; then
        as_root=sudo
        echo "Installing $* needs root."
    fi
    # Under `make -j`, one script at a time.
    (
        flock 9
        $as_root apt-get -qq update
        $as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends -y "$@" >/dev/null
    ) 9<scripts/common.sh
}
