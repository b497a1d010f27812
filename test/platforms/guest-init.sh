#!/bin/busybox sh
# shellcheck shell=dash
# The first process of a guest of guest.sh. It mounts the machine's files, and starts itself again
# among them to run the command.

# share TAG MOUNT_POINT OPTIONS
share() {
    mkdir -p "$2"
    mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,$3" "$1" "$2"
}

# share_writable TAG MOUNT_POINT: what is written stays in the guest's memory.
share_writable() {
    share "$1" "/lower/$1" ro,cache=loose
    mkdir -p "/changes/$1/upper" "/changes/$1/work" "$2"
    mount -t overlay -o "lowerdir=/lower/$1,upperdir=/changes/$1/upper,workdir=/changes/$1/work" overlay "$2"
}

if [ "$1" != mounted ]; then
    /bin/busybox --install -s /bin
    for module in /modules/*; do
        insmod "$module"
    done
    mkdir /changes
    mount -t tmpfs tmpfs /changes
    share_writable root /new
    if [ -e /borrowed ]; then
        share_writable host /new/host
        while read -r directory; do
            mkdir -p "/new$directory"
            mount --bind "/new/host$directory" "/new$directory"
        done </borrowed
    fi
    share modules /new/usr/lib/modules ro,cache=loose
    share out /new/out cache=mmap
    mkdir /new/.guest
    cp /bin/busybox /init /command /new/.guest
    exec switch_root /new /.guest/busybox sh /.guest/init mounted # chroot would forbid user namespaces
fi

busybox=/.guest/busybox
for pair in proc:/proc sysfs:/sys devtmpfs:/dev devpts:/dev/pts tmpfs:/dev/shm tmpfs:/run \
    cgroup2:/sys/fs/cgroup; do
    $busybox mkdir -p "${pair#*:}"
    $busybox mount -t "${pair%:*}" none "${pair#*:}"
done
$busybox ln -s /proc/self/fd /dev/fd
$busybox ln -s fd/0 /dev/stdin
$busybox ln -s fd/1 /dev/stdout
$busybox ln -s fd/2 /dev/stderr
$busybox chmod 1777 /tmp
$busybox hostname guest
$busybox ip link set lo up
echo '127.0.0.1 localhost guest' >/etc/hosts
: >/etc/resolv.conf

# A port can be opened only once, and a pipe any number of times.
$busybox mkfifo -m 666 /run/stdout /run/stderr
$busybox cat /run/stdout >/dev/vport0p1 &
$busybox cat /run/stderr >/dev/vport0p2 &
HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin /bin/bash /.guest/command </dev/null >/run/stdout 2>/run/stderr
echo $? >/dev/vport0p3

# What the command has left running may hold the pipes, so their readers cannot be waited for.
$busybox sleep 0.3
$busybox sync
$busybox poweroff -f
