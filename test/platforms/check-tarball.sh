#!/bin/bash
# The tarball, after a move and as a plain user: on this machine, in a root that has only glibc 2.28,
# and under Apptainer in a guest. The containers also get the build from source, which is too new.
set -euo pipefail
# shellcheck source=test/platforms/lib.sh
source "$(dirname "$0")/lib.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
prefix=$work/moved
image=$work/glibc-2.28

# make_root DIRECTORY SYSROOT: busybox, that glibc and our small programs.
make_root() {
    mkdir -p "$1"/{app,bin,dev,etc,lib64,proc,sys,tmp,var/tmp}
    cp -L "$2"/lib64/{ld-linux-x86-64.so.2,lib{c,m}.so.6,libdl.so.2,libnss_files.so.2,libpthread.so.0,lib{rt,util}.so.1} "$1/lib64"
    cp "$cache/busybox/bin/busybox" "$1/bin"
    for applet in sh env echo; do
        ln -s busybox "$1/bin/$applet"
    done
    echo "127.0.0.1 localhost $(hostname)" >"$1/etc/hosts"
    touch "$1"/etc/{passwd,group,resolv.conf,localtime}
    chmod 1777 "$1/tmp"

    local cc=("$tools/bin/x86_64-conda-linux-gnu-gcc" --sysroot "$2" -g -I"$mpich/include")
    "${cc[@]}" "$root/test/victims/faults/null_write.c" -o "$1/app/crash"
    "${cc[@]}" "$root/contrib/tide.c" "$mpich/lib/libmpi.so.12" -o "$1/app/tide"
    "${cc[@]}" "$platforms/containers/stuck.c" "$mpich/lib/libmpi.so.12" -o "$1/app/stuck"
    "${cc[@]}" "$platforms/containers/overflow.c" -pthread -o "$1/app/overflow"
    "${cc[@]}" -fPIC "$platforms/containers/loaded.c" -o "$1/app/loaded"
    "$tools/bin/patchelf" --remove-rpath "$1"/app/*
    cp -L "$mpich/lib/libmpi.so.12" "$1/lib64"
    cp "$mpich"/bin/{mpiexec.hydra,hydra_pmi_proxy} "$1/bin"
}

set_up() {
    local tarball old

    tarball=$("$root/contrib/build-tarball")
    cp "$tarball" "$work/tarball.tar.gz"
    tar -xf "$tarball" -C "$work"
    mv "$work/ucs-debug" "$prefix"
    cp -a "$installed" "$work/from-source"

    tools=$cache/conda/tarball-tools
    mpich=$(conda_prefix mpich-3 mpich=3.4.3)
    old=$(conda_prefix glibc-2.17 sysroot_linux-64=2.17)
    [[ -e $cache/busybox/bin/busybox ]] || "$platforms/debs.sh" --only amd64 "$cache/busybox" busybox-static
    make_root "$image" "$tools/x86_64-conda-linux-gnu/sysroot"
    make_root "$work/glibc-2.17" "$old/x86_64-conda-linux-gnu/sysroot"

    install_packages musl-tools
    cp -a "$work/glibc-2.17" "$work/musl"
    install -D /lib/ld-musl-x86_64.so.1 -t "$work/musl/lib"
    musl-gcc "$platforms/containers/loaded.c" -o "$work/musl/app/loaded"
    cp -a "$prefix" "$image/opt"
}

# in_root COMMAND...: as a plain user, with nothing of this machine but /dev, /proc and /sys.
in_root() {
    local enter=(unshare --mount --pid --fork --kill-child --net) user=65534:65534

    if ((EUID != 0)); then
        enter+=(--map-root-user)
        user=
    fi
    # shellcheck disable=SC2016 # the inner shell expands these
    timeout -k 5 120 "${enter[@]}" sh -ec '
        "$0/bin/busybox" ip link set lo up
        mount --rbind /dev "$0/dev"
        mount --rbind /sys "$0/sys"
        mount -t proc proc "$0/proc"
        user=$1
        shift
        chroot ${user:+--userspec "$user"} "$0" env -i PATH=/bin:/opt/bin HOME=/tmp sh -c "cd /tmp && \"\$@\"" sh "$@"
        ' "$image" "$user" "$@" >log 2>&1 && status=0 || status=$?
}

is_small_and_old_enough() {
    local programs

    (($(stat -c %s "$work/tarball.tar.gz") < 10000000))
    "$root/test/check-glibc-versions.sh" "$prefix"/lib/libucs-debug*.so "$prefix"/lib/*-bundle/lib*
    mapfile -t programs < <(find "$prefix/bin" "$prefix"/lib/*-bundle/command -type f)
    GLIBC=2.28 "$root/test/check-glibc-versions.sh" "${programs[@]}"
    ls "$prefix"/lib/libucs-debug-mpi-{openmpi-40,mpich-12,standard-1}.so
}

credits_each_library() {
    local library notices=$prefix/share/doc/ucs-debug/licences

    for library in "$prefix"/lib/*-bundle/command/*; do
        expect "$notices/README" "^${library##*/}$"
    done
    refuse "$notices/README" ': *$'
    expect "$notices"/binutils*/licenses/COPYING3 'GNU GENERAL PUBLIC LICENSE'
}

has_all_its_parts() {
    in_root ucs-debug doctor
    ((status == 0)) || complain log "Status $status"
    expect log '^ok +reporter'
    expect log '^ok +symbols, dw'
    expect log '^ok +symbols, bfd'
    expect log '^ok +disassembler'
}

reports_crashes() {
    in_root ucs-debug run /app/crash
    ((status == 139)) || complain log "Status $status"
    expect log '^ucs-debug: .*crashed in .*null_write.c:[0-9]+\): .*null pointer'
    in_root ucs-debug run /app/overflow
    expect log '^ucs-debug: .*crashed in descend .*overflow.c:[0-9]+\): .*stack'
}

reports_a_job() {
    in_root ucs-debug run mpiexec.hydra -n 3 /app/tide
    expect log '^ucs-debug: rank 2 .*crashed in store_halo \(.*tide.c:16\)'
    expect log 'other 2 ranks wait for it in MPI_Barrier #2'
}

reports_a_deadlock() {
    in_root ucs-debug run --hang-timeout 2s --on-hang abort mpiexec.hydra -n 2 /app/stuck
    ((status == 124)) || complain log "Status $status"
    expect log '^ucs-debug: .*(deadlock|wait for each other)'
    expect log 'MPI_Recv'
}

# A library with a usual name that we had loaded would be what the program gets for that name.
shadows_nothing() {
    local library

    in_root ucs-debug run /app/loaded backtrace
    expect log 'libucsd-unwind-x86_64'
    grep -vE '/libucs(-debug|d-)|^/lib64/|vdso|^$' log >others || true
    refuse others .

    # Nor does the command take the user's.
    for library in "$prefix"/lib/*-bundle/command/*; do
        echo >"${library##*/}"
    done
    LD_LIBRARY_PATH=$PWD "$prefix/bin/ucs-debug" --version
}

# works_with MPI: the layers are built from other releases' headers than this machine's.
works_with() {
    "mpicc.$1" -g "$root/contrib/tide.c" -o tide
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 \
        timeout -k 5 120 "$prefix/bin/ucs-debug" run "mpirun.$1" -n 3 ./tide >log 2>&1 || true
    expect log '^ucs-debug: rank 2 .*crashed in store_halo \(.*tide.c:16\)'
    expect log 'other 2 ranks wait for it in MPI_Barrier #2'
}

builds_a_client() {
    printf '#include <ucs-debug/debug.h>\nint main(void) { ucs_handle_error("moved"); }\n' >client.c
    # shellcheck disable=SC2046 # the flags are several words
    cc -g -DUCSD_NO_UCX_HEADERS client.c $(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs ucs-debug)
    LD_LIBRARY_PATH=$prefix/lib ./a.out 2>log
    expect log 'main .*client.c:2'
}

set_up
check "tarball: under 10 MB, and for glibc 2.28" is_small_and_old_enough
check "tarball: licences and sources" credits_each_library
check "tarball: it shadows no library, and none shadows it" shadows_nothing
check "tarball: a client builds against it" builds_a_client
check "tarball: this machine's Open MPI" works_with openmpi
check "tarball: this machine's MPICH" works_with mpich
check "glibc 2.28: doctor" has_all_its_parts
check "glibc 2.28: crashes" reports_crashes
check "glibc 2.28: a crash in an MPI job" reports_a_job
check "glibc 2.28: a deadlock" reports_a_deadlock

rm -r "${image:?}/opt"
apptainer=$(conda_prefix apptainer apptainer)
cd /
"$platforms/guest.sh" "$platforms/containers/in-guest.sh" "$work" "$apptainer/bin" "$mpich/bin"
