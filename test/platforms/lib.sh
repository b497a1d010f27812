# shellcheck shell=bash disable=SC2034 # the variables are for the scripts that source this
# Sourced by the checks in this folder, on the machine and in guests. Each check prints one line that
# begins with PASSED, FAILED or SKIPPED, which contrib/check-platforms counts.
platforms=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=contrib/setup.sh
source "$platforms/../../contrib/setup.sh"

# Downloads and other builds are kept here between runs.
cache=${UCSD_PLATFORM_CACHE:-$root/build-platforms}
installed=$build/stage/usr/local
as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)

# check NAME COMMAND...: passes if no step of the command fails, and else shows its output.
# The command runs in an empty directory of its own. Never call this after `if`, `!` or before `||`,
# where the shell would ignore a failing step.
check() {
    local name=$1 start=$SECONDS options=$- directory status
    shift

    directory=$(mktemp -d)
    chmod 777 "$directory"
    set +e
    (
        set -e
        cd "$directory"
        "$@"
    ) >"$directory.log" 2>&1
    status=$?
    [[ $options != *e* ]] || set -e

    if ((status == 0)); then
        echo "PASSED: $name ($((SECONDS - start)) s)"
    else
        tail -n 100 "$directory.log" | sed 's/^/    /'
        echo "FAILED: $name"
    fi
    rm -rf "$directory" "$directory.log"
}

# skip NAME REASON
skip() {
    echo "SKIPPED: $1: $2"
}

# expect FILE PATTERN, and refuse FILE PATTERN: some line must match, or none may.
expect() {
    grep -qE -- "$2" "$1" || complain "$1" "No line matches: $2"
}

refuse() {
    [[ $(grep -cE -- "$2" "$1") == 0 ]] || complain "$1" "A line matches: $2"
}

complain() {
    tail -n 80 "$1"
    echo "$2"
    return 1
}

# await COMMAND...: until it succeeds, for at most two minutes.
await() {
    local deadline=$((SECONDS + 120))

    until "$@"; do
        ((SECONDS < deadline)) || {
            echo "Gave up waiting for: $*"
            return 1
        }
        sleep 0.2
    done
}

# For a script that changes the kernel's settings.
require_guest() {
    if [[ ! -d /.guest ]]; then
        echo "$0 changes the kernel's settings, so it runs only under guest.sh." >&2
        exit 2
    fi
    export HOME=/tmp OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_rmaps_base_oversubscribe=1
    export HWLOC_PLUGINS_PATH=/none # loading them is slow under emulation
    export UCS_REPORT_TIMEOUT=120s UCS_HOLD_TIMEOUT=120s # and so is all else, on a busy machine
}

# conda_prefix NAME PACKAGE...: installs these from conda-forge, once, and prints where they are.
conda_prefix() {
    local prefix=$cache/conda/$1

    if [[ ! -e $prefix/.ready ]]; then
        quietly micromamba create --yes --prefix "$prefix" --override-channels \
            --channel conda-forge "${@:2}" || return
        touch "$prefix/.ready"
    fi
    echo "$prefix"
}
