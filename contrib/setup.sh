# shellcheck shell=bash disable=SC2034 # the variables are for the scripts that source this
# Sourced by the scripts beside it: installs what is missing, builds, and runs the demo.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build

build_packages=(gcc g++ make autoconf automake libtool pkg-config binutils-dev libiberty-dev
    libdw-dev libunwind-dev libzydis-dev libjansson-dev libhwloc-dev zlib1g-dev libzstd-dev
    libdeflate-dev)

# Debian and Ubuntu get the packages installed. Elsewhere they are listed, and configure will name
# any that the build cannot do without.
install_packages() {
    local package missing=() as_root=()

    if ! command -v apt-get >/dev/null; then
        echo "This is not a Debian system. Install the equivalents of: $*" >&2
        return
    fi
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    if ((EUID != 0)); then
        as_root=(sudo)
        if ! command -v sudo >/dev/null; then
            echo "Without sudo these cannot be installed; trying anyway: ${missing[*]}" >&2
            return
        fi
    fi
    echo "Installing: ${missing[*]}"
    "${as_root[@]}" apt-get -qq update || echo "Going on with the package lists as they are" >&2
    quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y --no-install-recommends "${missing[@]}"
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        echo "$output" >&2
        return 1
    }
}

# [sources=DIRECTORY] build_in DIRECTORY [CONFIGURE_ARGUMENT...]
build_in() {
    local directory=$1
    shift

    echo "Building in $directory"
    [[ -x $root/configure ]] || quietly "$root/autogen.sh"
    mkdir -p "$directory"
    (cd "$directory" && quietly "${sources:-$root}/configure" "$@")
    quietly make -C "$directory" -j"$(nproc)"
}

# Leaves the sources of `make dist` in DIRECTORY/source, in place of whatever DIRECTORY held.
unpack_tarball() {
    quietly make -C "$build" dist
    rm -rf "$1"
    mkdir -p "$1/source"
    tar -xf "$build/$(sed -n 's/^#define PACKAGE_STRING "\(.*\) \(.*\)"/\1-\2/p' "$build/config.h").tar.gz" \
        -C "$1/source" --strip-components=1
}

# Has the given ucs-debug run a job that crashes, in the working directory, and checks its verdict.
run_demo() {
    mpicc -g -O1 "$root/contrib/tide.c" -o tide

    # These let Open MPI run in a container or on a small laptop; other MPIs ignore them.
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 \
        PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe \
        "$1" run mpirun -n 4 ./tide 2>&1 | tee demo.log || true
    grep -q 'rank 2 .*crashed in store_halo (.*tide.c:[0-9]' demo.log || {
        echo "The demo failed: rank 2 should have reported a crash in store_halo." >&2
        return 1
    }
}
