# shellcheck shell=bash disable=SC2034 # the variables are for the scripts that source this
# Sourced by check-arm64.sh: a Debian root for arm64, and cross compilers that build against it.
# shellcheck source=test/platforms/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

target=aarch64-linux-gnu
sysroot=$cache/root-arm64
tools=$cache/tools-arm64

# add_to_root NAME PACKAGE...: unpacks these once.
add_to_root() {
    local stamp=$sysroot/.has-$1

    [[ $(cat "$stamp" 2>/dev/null) != "${*:2}" ]] || return 0
    quietly "$platforms/debs.sh" arm64 "$sysroot" "${@:2}"

    # What the packages' own scripts would have done.
    ln -sf mawk "$sysroot/usr/bin/awk"
    ln -sf mpirun.openmpi "$sysroot/usr/bin/mpirun"
    printf '%s\n' root:x:0:0::/root:/bin/bash nobody:x:65534:65534::/tmp:/bin/sh >"$sysroot/etc/passwd"
    echo "${*:2}" >"$stamp"
}

# Fills $tools with gcc, g++, gfortran, objcopy and pkg-config for that root.
make_tools() {
    local lib=$sysroot/usr/lib/$target name

    mkdir -p "$tools"
    for name in gcc g++ gfortran; do
        # shellcheck disable=SC2016 # for the script to expand
        printf '#!/bin/sh\nexec %s --sysroot=%q -B%q -Wl,-rpath-link,%q $EXTRA_FLAGS "$@"\n' \
            "$(command -v ccache) $target-$name" "$sysroot" "$lib" "$lib" >"$tools/$name"
    done
    printf '#!/bin/sh\nPKG_CONFIG_SYSROOT_DIR=%q PKG_CONFIG_LIBDIR=%q exec %q "$@"\n' "$sysroot" \
        "$lib/pkgconfig:$lib/openmpi/lib/pkgconfig:$sysroot/usr/share/pkgconfig" \
        "$(command -v pkg-config)" >"$tools/pkg-config"
    printf '#!/bin/sh\nexec %s "$@"\n' "$target-objcopy" >"$tools/objcopy"
    chmod +x "$tools"/*
}

# cross_configure DIRECTORY [CONFIGURE_ARGUMENT...]
cross_configure() {
    [[ -x $root/configure ]] || quietly "$root/autogen.sh"
    mkdir -p "$1"
    [[ -f $1/Makefile ]] || (cd "$1" && quietly "$root/configure" --host=$target CC="$tools/gcc" \
        PKG_CONFIG="$tools/pkg-config" --enable-werror "${@:2}")
}

# serve_tools DIRECTORY: runs what arm64-remote-tool.sh asks for, until the queue says "end".
serve_tools() {
    local name job words

    while read -r name && [[ $name != end ]]; do
        job=$1/$name
        mapfile -d '' words <"$job/command"
        words[0]+=" -fdebug-prefix-map=$job/files=$(<"$job/directory")"
        (cd "$job/files" && PATH=$tools:$PATH env "${words[@]}" >../output 2>&1 </dev/null) &&
            echo 0 >"$job/status" || echo $? >"$job/status"
    done < <(tail -f -n +1 -s 0.05 --pid=$BASHPID "$1/queue")
}

# in_guest COMMAND...: in an arm64 guest that can use the compilers of $tools.
in_guest() {
    local out server status=0

    out=$(mktemp -d)
    mkdir "$out/jobs"
    touch "$out/jobs/queue" "$out/flags"
    serve_tools "$out/jobs" &
    server=$!
    GUEST_OUT=$out "$platforms/guest.sh" --arm64 "$sysroot" "$@" || status=$?
    echo end >>"$out/jobs/queue"
    wait $server
    rm -rf "$out"
    return $status
}

# current_kernel METAPACKAGE: the package that it stands for, as GUEST_KERNEL wants it.
current_kernel() {
    APT_CONFIG=$cache/apt-arm64/apt.conf apt-cache depends "$1" | awk '$1 == "Depends:" { print $2 }'
}
