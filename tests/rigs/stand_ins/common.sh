# Sourced by each stand-in. Their settings and state are files in $state, and their calls are logged there.
state=/run/stand-in
tool=${0##*/}
real=/usr/sbin/$tool
[ -x "$real" ] || real=/usr/bin/$tool
call="$*"
echo "$tool $call" >>$state/calls

reject() {
    echo "$tool: $1" >&2
    exit "${2:-1}"
}
is_set() { [ -e "$state/$1" ]; }
# Leaves a setting in $value. Starting a program for that would be slow under emulation.
get() {
    value=${2:-}
    if is_set "$1"; then read -r value <"$state/$1" || true; fi
}
put() { echo "$2" >"$state/$1"; }
has() { case " $call " in *" $1 "*) ;; *) return 1 ;; esac; }
option() {
    case " $call" in *" --$1="*) ;; *) reject "--$1 is missing" ;; esac
    value=" $call "
    value=${value#*" --$1="}
    value=${value%% *}
}
# Stands still where the test wants to kill ssdlab.
pause_at() {
    get pause
    if [ "$value" = "$1" ]; then
        rm $state/pause
        put paused "$PPID $$"
        exec sleep 300
    fi
}
wipe() { blkdiscard -f "$1" 2>/dev/null; }
# The test rig listens on this port, and has QEMU resize the drive.
resize() {
    exec 3<>/dev/ttyS1
    stty -echo <&3
    echo "$1 $2" >&3
    read -r _ <&3
}

# A card without a standard interface is a null_blk device in memory.
cards=/sys/kernel/config/nullb
card_is_open() { ls -l /proc/[0-9]*/fd 2>/dev/null | grep -q " /dev/$1\$"; }
card_power() { echo "$2" >"$cards/$1/power"; }
card_get() { read -r value <"$cards/$1/$2"; }
card_make() {
    [ ! -d "$cards/$1" ] || rmdir "$cards/$1"
    mkdir "$cards/$1"
    echo "$2" >"$cards/$1/size"
    echo "$3" >"$cards/$1/blocksize"
    echo 1 >"$cards/$1/memory_backed"
}
card_wipe() {
    card_get "$1" size
    size=$value
    card_get "$1" blocksize
    card_make "$1" "$size" "$value"
}
