#!/bin/bash
# The build, with the oldest and the newest libraries that can be had, and with a newer glibc.
set -euo pipefail
# shellcheck source=test/platforms/lib.sh
source "$(dirname "$0")/lib.sh"

# Before 2.36, conda-forge's binutils has no libbfd.
oldest=(binutils_impl_linux-64=2.36.1 elfutils=0.173 libhwloc=2.4.1 libunwind=1.2.1 libdeflate=1.3 zstd=1.3)
newest=(binutils_impl_linux-64 elfutils libhwloc libunwind libdeflate zstd)

# compiles_with PREFIX: the files that use these libraries, and whatever configure finds out.
compiles_with() {
    local flags=(-isystem "$1/include") files

    # The oldest libbfd is not position-independent.
    "$root/configure" --without-mpi CPPFLAGS="${flags[*]}" LDFLAGS="-L$1/lib -no-pie"
    expect config.h 'HAVE_BFD 1'
    mapfile -t files < <(grep -rlE --include='*.c' \
        '\b(bfd|dwarf|dwfl|dwelf|g?elf|hwloc|unw|libdeflate|ZSTD)_' "$root"/{src,ucs-debug} |
        grep -vE '/(arch|mpi)/')
    ((${#files[@]} > 10))
    printf '%s\n' "${files[@]}" | xargs -P "$(nproc)" -n 4 cc -fsyntax-only -std=gnu11 -Wall -Wextra -Werror \
        "${flags[@]}" -include config.h -D_GNU_SOURCE -DUCSD_NO_UCX_HEADERS -I"$root"/{src,src/api,ucs-debug} \
        -DUCSD_{LIBDIR_TO_BINDIR,BINDIR_TO_LIBDIR}='""'
}

# Its headers choose new versions of more functions than this machine's may.
needs_little_of_a_new_glibc() {
    local tools cc

    tools=$(conda_prefix glibc-2.39-gcc sysroot_linux-64=2.39 gcc_impl_linux-64 binutils_impl_linux-64 \
        elfutils libunwind jansson libhwloc zlib)
    cc=$tools/bin/x86_64-conda-linux-gnu-gcc
    "$root/configure" --enable-werror --without-{bfd,zydis,libdeflate,zstd} CC="$cc" CFLAGS=-O0 \
        CPPFLAGS="-isystem $tools/include" LDFLAGS="-L$tools/lib" --with-mpi=mpicc.mpich \
        {LIBDW,HWLOC,JANSSON,ZLIB,LIBUNWIND}_CFLAGS=' '
    make -j"$(nproc)" libucs-debug.la libucs-debug-unwind.la libucs-debug-mpi-mpich-12.la
    "$root/test/check-glibc-versions.sh" .libs/libucs-debug*.so
}

check "the oldest binutils, elfutils, hwloc and libunwind" \
    compiles_with "$(conda_prefix oldest-libraries --no-deps "${oldest[@]}")"
check "the newest of those" compiles_with "$(conda_prefix newest-libraries --no-deps "${newest[@]}")"
check "libraries built on glibc 2.39 need only 2.17" needs_little_of_a_new_glibc
