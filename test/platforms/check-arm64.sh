#!/bin/bash
# Cross-builds ucs-debug for aarch64, and runs it in emulated guests.
#
#   check-arm64.sh         the tests of arm64-guest.sh, on two processors and two sizes of page
#   check-arm64.sh quick   a build without optimization or optional libraries, and one crash; the
#                          status says whether that has worked
#
# UCSD_ARM64_IMAGE names one more kernel to run them on, such as one with pages of 64 KiB.
set -euo pipefail
# shellcheck source=test/platforms/arm64-lib.sh
source "$(dirname "$0")/arm64-lib.sh"

parallel=-j$(nproc)

# The files of test/gtest-like from which arm64-guest.sh picks its tests.
test_files=(architectures caught_faults cursor faults invisible_reading invisible_signals values)

build_and_crash_once() {
    local directory=$root/build-arm64-quick status=0

    cross_configure "$directory" --without-mpi --without-bfd --without-libdeflate --without-zstd CFLAGS=-O0
    quietly make -C "$directory" "$parallel" stage
    cd "$directory"
    "$tools/gcc" -g -mbranch-protection=standard "$root/test/victims/faults/null_write.c" -o case
    GUEST_CPUS=1 "$platforms/guest.sh" --arm64 "$sysroot" stage/usr/local/bin/ucs-debug run ./case \
        >crash.log 2>&1 || status=$?
    expect crash.log 'crashed in store_value \(.*null_write.c:[0-9]+\): write through a null pointer'
    expect crash.log '#2 main .*null_write.c:[0-9]+$'
    ((status == 128 + 11)) || complain crash.log "The status is $status."
}

build_with_tests() {
    local directory=$root/build-arm64 name objects=()

    cross_configure "$directory"
    make -C "$directory" "$parallel" stage
    "$root/test/check-glibc-versions.sh" "$directory"/stage/usr/local/lib/*.so

    for name in "${test_files[@]}"; do
        objects+=("test/gtest-like/bin_tests-$name.o")
    done
    for name in "$root"/test/gtest-like/support/*.cc; do
        objects+=("test/gtest-like/support/bin_tests-$(basename "$name" .cc).o")
    done
    make -C "$directory" "$parallel" bin/tests CXX="$tools/g++" bin_tests_OBJECTS="${objects[*]}"
}

build_protected_library() {
    local directory=$root/build-arm64-protected object

    cross_configure "$directory" CFLAGS='-g -O2 -mbranch-protection=standard'
    make -C "$directory" "$parallel" libucs-debug.la
    for object in "$directory"/src/arch/aarch64/*/.libs/*.o; do
        "$target-readelf" -n "$object" >notes
        expect notes 'feature: BTI, PAC'
    done
}

install_packages gcc-$target libc6-dev-arm64-cross make autoconf automake libtool pkg-config \
    qemu-system-arm cpio kmod
add_to_root base base-files bash coreutils libc6-dev libdw-dev libunwind-dev libhwloc-dev \
    libjansson-dev libiberty-dev zlib1g-dev
make_tools

if [[ ${1:-} == quick ]]; then
    build_and_crash_once
    echo "PASSED: arm64: the cross build and a crash ($SECONDS s)"
    exit
fi

install_packages g++-$target gfortran-$target
add_to_root rest dash grep sed mawk findutils util-linux procps hostname libc-bin libstdc++-12-dev \
    binutils-dev libzstd-dev libdeflate-dev libgtest-dev libgmock-dev openmpi-bin libopenmpi-dev \
    libucx-dev ucx-utils python3-minimal libpython3-stdlib

check "arm64: the cross build" build_with_tests
check "arm64: the library with branch protection" build_protected_library

# The first processor has neither branch protection nor SVE, and the second has both.
export GUEST_TIMEOUT=${GUEST_TIMEOUT:-1800}
GUEST_CPU=neoverse-n1 in_guest "$platforms/arm64-guest.sh" faults others programs mpi
GUEST_CPU=max,pauth-impdef=on,sve-max-vq=2 GUEST_KERNEL=$(current_kernel linux-image-6.12-arm64-16k) \
    in_guest "$platforms/arm64-guest.sh" protect vectors faults programs

# Without MPI, whose launcher often crashes in a guest with pages of 64 KiB (docs/testing.md).
if [[ -n ${UCSD_ARM64_IMAGE:-} ]]; then
    export GUEST_IMAGE=$UCSD_ARM64_IMAGE
    GUEST_CPU=neoverse-n1 in_guest "$platforms/arm64-guest.sh" faults others programs
    GUEST_CPU=max,pauth-impdef=on,sve-max-vq=2 in_guest "$platforms/arm64-guest.sh" protect vectors faults programs
fi
