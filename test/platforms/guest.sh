#!/bin/bash
# Runs one command as root in a throw-away guest with Debian's kernel, and passes on its output and
# status. The guest is emulated, and has no network device.
#
#   guest.sh [--arm64 ROOT] COMMAND...
#
# The guest sees this machine's files. An arm64 guest sees the folder ROOT, with the project, the
# cache and the working directory at their usual paths. What it writes is lost, except under /out,
# which is the folder $GUEST_OUT. Status 124 is a time-out, and 125 a guest that died.
#
# Other settings: GUEST_TIMEOUT (900 s), GUEST_MEMORY (2G), GUEST_CPUS (2), GUEST_CPU (qemu's
# -cpu), GUEST_KERNEL (a Debian package), and GUEST_IMAGE (a kernel that needs no modules).
set -euo pipefail
# shellcheck source=test/platforms/lib.sh
source "$(dirname "$0")/lib.sh"
PATH=$PATH:/usr/sbin:/sbin

if [[ ${1:-} == --arm64 ]]; then
    arch=arm64 files=$2 console=ttyAMA0
    qemu=(qemu-system-aarch64 -M virt -cpu "${GUEST_CPU:-max,pauth-impdef=on,sve=off}")
    install_packages qemu-system-arm cpio kmod >&2
    shift 2
else
    arch=amd64 files=/ console=ttyS0
    qemu=(qemu-system-x86_64 -M q35 -cpu "${GUEST_CPU:-Nehalem}")
    install_packages qemu-system-x86 cpio kmod >&2
fi
if (($# == 0)); then
    echo "Usage: guest.sh [--arm64 ROOT] COMMAND..." >&2
    exit 2
fi
qemu+=(-device virtio-serial-pci) # the first device, so that its ports are /dev/vport0*
kernel=$cache/kernel-${GUEST_KERNEL:-$arch}

# With an initial RAM disk that holds busybox, and the modules that mount this machine's files.
fetch_kernel() {
    local version

    "$platforms/debs.sh" --only "$arch" "$kernel" busybox-static \
        "${GUEST_KERNEL:-$("$platforms/debs.sh" --kernel "$arch")}"
    version=$(ls "$kernel/lib/modules")
    depmod -b "$kernel" "$version"
    mkdir -p "$kernel"/initrd/{bin,modules}
    cp "$kernel/bin/busybox" "$kernel/initrd/bin"
    modprobe -d "$kernel" -S "$version" -a --show-depends virtio_pci virtio_console 9pnet_virtio 9p overlay |
        awk '$1 == "insmod" && !seen[$2]++ { printf "%s %02d.ko\n", $2, NR }' |
        while read -r module name; do
            cp "$module" "$kernel/initrd/modules/$name"
        done
    touch "$kernel/ready"
}

# share TAG DIRECTORY [OPTIONS]
share() {
    qemu+=(-virtfs "local,mount_tag=$1,path=$2,security_model=none,multidevs=remap${3:-}")
}

# port NUMBER FILE
port() {
    qemu+=(-chardev "file,id=port$1,path=$2,append=on" -device "virtserialport,chardev=port$1,nr=$1")
}

[[ -e $kernel/ready ]] || fetch_kernel
job=$(mktemp -d)
trap 'rm -rf "$job"' EXIT
mkdir -p "${GUEST_OUT:=$job/out}"
cp -r "$kernel/initrd" "$job"
cp "$platforms/guest-init.sh" "$job/initrd/init"
printf 'export UCSD_PLATFORM_CACHE=%q; cd %q && exec %s\n' "$cache" "$PWD" "${*@Q}" >"$job/initrd/command"
if [[ $files != / ]]; then
    printf '%s\n' "$root" "$cache" "$PWD" | sed '\|^/$|d' >"$job/initrd/borrowed"
    share host / ,readonly=on
fi
(cd "$job/initrd" && find . | cpio --quiet -o -H newc) >"$job/initrd.cpio"

share root "$files" ,readonly=on
share modules "$kernel/usr/lib/modules" ,readonly=on
share out "$GUEST_OUT"
port 1 /dev/stdout
port 2 /dev/fd/3
port 3 "$job/status"
images=("$kernel"/boot/vmlinuz-*)
qemu+=(-accel tcg -smp "${GUEST_CPUS:-2}" -m "${GUEST_MEMORY:-2G}" -nodefaults -nic none -display none
    -no-reboot -serial "file:$job/console" -kernel "${GUEST_IMAGE:-${images[0]}}" -initrd "$job/initrd.cpio"
    -append "console=$console quiet panic=-1 mitigations=off cryptomgr.notests")

# Output goes through pipes, because qemu opens these paths anew.
status=0
{ timeout --foreground -k 5 "${GUEST_TIMEOUT:-900}" "${qemu[@]}" </dev/null 3>&1 1>&4 | cat >&2; } 4>&1 |
    cat || status=$?
[[ ! -s $job/status ]] || exit "$(cat "$job/status")"
tail -n 30 "$job/console" >&2
exit $((status == 124 ? 124 : 125))
