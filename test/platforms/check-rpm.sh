#!/bin/bash
# The RPM spec, as far as Debian's rpm can try it: the names of the packages that it needs are not.
set -euo pipefail
# shellcheck source=test/platforms/lib.sh
source "$(dirname "$0")/lib.sh"

# With the flags by which Fedora's builds differ, but without optimization, which is slow.
builds_and_reports() {
    quietly make -C "$build" dist
    LDFLAGS=-Wl,-z,pack-relative-relocs rpmbuild -tb --nodeps --with zydis --define "_topdir $PWD" \
        --define "_dbpath $PWD/db" --define 'optflags -O0 -flto=auto' \
        --define 'mpi_wrappers mpicc.openmpi,mpicc.mpich' "$build"/ucs-debug-*.tar.gz

    rpm --dbpath "$PWD/db" -qp --provides --requires RPMS/*/ucs-debug-[0-9]*.rpm >dependencies
    expect dependencies '^libdw.so.1'
    refuse dependencies 'libmpi|libucs-debug-mpi'

    rpm2cpio RPMS/*/ucs-debug-[0-9]*.rpm | cpio --quiet -id
    run_demo usr/bin/ucs-debug
}

passes_rpmlint() {
    rpmlint "$root/contrib/ucs-debug.spec" >log || true
    expect log ' 0 errors'
}

install_packages rpm rpmlint cpio
check "RPM: rpmlint" passes_rpmlint
check "RPM: it builds, and its files report a crash" builds_and_reports
