#!/bin/bash
# The MPIs that Debian does not have, from conda-forge: each must get a layer by its ABI.
#
#   check-mpis.sh [NAME...]
set -euo pipefail
# shellcheck source=test/platforms/lib.sh
source "$(dirname "$0")/lib.sh"

victims=$root/test/victims/mpi
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_mpi_yield_when_idle=1
export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export I_MPI_FABRICS=shm I_MPI_WAIT_MODE=1 FI_PROVIDER=tcp

# compile SOURCE OUTPUT, for the MPI in $mpi
compile() {
    gcc -g -O1 "${flags[@]}" "$1" -o "$2" "$mpi/lib/$library" \
        -Wl,-rpath,"$mpi/lib" -Wl,--allow-shlib-undefined
}

# job RANKS ARGUMENT...: with only loopback in reach. Leaves its output in ./log, and sets $status.
# MVAPICH leaves ranks spinning after a fatal error, so the job also gets its own space of pids.
# Then it needs its own /dev/shm too: MPICH 5 hangs in MPI_Init on what an earlier job has left there.
job() {
    status=0
    PATH=$mpi/bin:$installed/bin:$PATH timeout -k 5 100 unshare --map-root-user --net \
        --pid --fork --kill-child --mount-proc \
        sh -c 'ip link set lo up && mount -t tmpfs tmpfs /dev/shm && "$@"; exit' sh \
        ucs-debug run "${run_flags[@]}" mpiexec -n "$@" >log 2>&1 </dev/null || status=$?
}

healthy() {
    compile "$victims/crash.c" case
    job 2 ./case -1
    expect log '^sum 95.0$'
    refuse log 'ucs-debug'
    ((status == 0))
}

crash() {
    compile "$victims/crash.c" case
    job 2 ./case 1
    expect log '^ucs-debug: rank 1 .* crashed in store_halo .*crash.c:[0-9]+.* null pointer'
    expect log 'waits for it in MPI_Allreduce #2 on MPI_COMM_WORLD'
    ((status != 0))
}

early_exit() {
    compile "$victims/waits.c" case
    job 4 ./case exited
    expect log '^ucs-debug: rank 3 .*exited .*3'
    ((status != 0))
}

exit_before_init() {
    compile "$victims/../exits/early.c" case
    job 2 ./case usage
    expect log '^ucs-debug: .* it returned 1, before MPI_Init'
    expect log 'said: "usage: case MESH"'
    ((status != 0))
}

fatal_error() {
    compile "$victims/odd_ranks.c" case
    job 4 ./case rank_out_of_range
    expect log '^ucs-debug: rank 3 .*rank 4 is out of range.*datatype = MPI_INT'
    ((status != 0))
}

# deadlock WAY PATTERN
deadlock() {
    run_flags=(--hang-timeout 2s --on-hang abort)
    compile "$victims/whole_mpi.c" case
    job 4 ./case "$1"
    expect log "^ucs-debug: deadlock: $2"
    expect log 'whole_mpi.c:[0-9]+'
}

doctor_finds() {
    PATH=$mpi/bin:$PATH "$installed/bin/ucs-debug" doctor >log 2>&1 || true
    expect log "$mpi/bin/$1 .*its layer is installed, the one for $2"
}

# Our own header for the standard ABI must give each name the value that a real one does.
same_constants() {
    local ours=$root/src/mpi/standard_abi.h

    {
        echo 'int main(void) {'
        sed -n 's/^#define \(MPI_[A-Z0-9_]*\) .*/printf("\1 %ld\\n", (long)\1);/p' "$ours"
        echo 'printf("%zu %zu %zu %zu", sizeof(MPI_Aint), sizeof(MPI_Count), sizeof(MPI_Offset), sizeof(MPI_Comm)); }'
    } >constants.c
    gcc -include stdio.h -include "$ours" constants.c -o ours
    gcc -include stdio.h -include mpi.h "${flags[@]}" constants.c -o theirs
    ./ours >log
    expect log '^MPI_COMM_WORLD 257$'
    ./theirs | diff log -
}

# Each function of the header is either wrapped or listed as local, as test/gtest-like checks for
# Debian's MPIs.
covers_header() {
    export LC_ALL=C
    echo '#include <mpi.h>' | gcc -E "${flags[@]}" - | grep -oE '\bPMPI_[A-Z][a-z0-9_]* *\(' |
        sed -E 's/^P//; s/ *\($//' | sort -u >declared
    expect declared '^MPI_Session_init$'
    nm -D "$installed/lib/libucs-debug.so" | sed -n 's/.* \(MPI_[A-Za-z0-9_]*\)@.*/\1/p' >known
    grep -oE '"[A-Za-z0-9_]+"' "$root/src/protocol/mpi_local_calls.def" | tr -d '"' |
        sed 's/.*/MPI_&\nMPI_&_c/' >>known
    sort -u known | comm -23 declared - |
        sed -E '/^MPI_(T|Abi)_|_((c|f|f08)2(c|f|f08)|toint|fromint)$/d' >missed
    refuse missed .
}

coarrays() {
    mpi=/usr
    run_flags=(--hang-timeout 2s --on-hang abort)
    caf.openmpi -g "$victims/coarray_wait.f90" -o case
    OMPI_MCA_rmaps_base_oversubscribe=1 job 4 ./case
    expect log '^ucs-debug: hang: the job waits for rank 2 .*coarray_wait.f90:6'
}

check_jobs() {
    run_flags=()
    check "$1: a healthy job" healthy
    check "$1: a crash" crash
    check "$1: an exit" early_exit
    check "$1: an exit before MPI_Init" exit_before_init
    check "$1: a fatal error" fatal_error
    check "$1: a deadlock" deadlock wrong_destination 'rank 1 .*sends to a different peer'
}

(($# > 0)) || set -- mpich5 mpich5-abi mvapich intel intel-abi openmpi5 coarrays
for name; do
    if [[ $name == coarrays ]]; then
        install_packages gfortran libcoarrays-openmpi-dev
        check "a coarray's wait for an event" coarrays
        continue
    elif ! command -v micromamba >/dev/null; then
        skip "$name" "micromamba is not installed"
        continue
    fi

    # Intel's package has no headers, but MPICH's ABI.
    case $name in
    mpich5*) mpi=$(conda_prefix mpich5 mpich=5) headers=$mpi ;;
    mvapich) mpi=$(conda_prefix mvapich mvapich) headers=$mpi ;;
    openmpi5) mpi=$(conda_prefix ompi5 openmpi=5) headers=$mpi ;;
    intel*) mpi=$(conda_prefix impi impi_rt) headers=$(conda_prefix mpich5 mpich=5) ;;
    *) complain /dev/null "There is no MPI called '$name'." ;;
    esac
    export I_MPI_ROOT=$mpi
    flags=(-I"$headers/include")
    library=libmpi.so
    if [[ $name == *-abi ]]; then
        flags+=(-DMPI_ABI)
        library=libmpi_abi.so
    fi

    check_jobs "$name"
    [[ $name == intel* ]] || check "$name: every call in mpi.h is known" covers_header
    case $name in
    mpich5-abi)
        check "$name: our header has its values" same_constants
        check "$name: doctor" doctor_finds mpicc_abi 'the standard ABI'
        check "$name: a persistent collective" deadlock skipped_start 'rank 1 .*MPI_Start'
        ;;
    mvapich) check "$name: doctor" doctor_finds mpicc "MPICH's ABI" ;;
    mpich5 | openmpi5)
        check "$name: sessions" deadlock session_cycle 'ranks 0-1 wait for each other'
        ;;
    esac
done
