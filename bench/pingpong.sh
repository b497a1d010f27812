#!/bin/bash
# Runs pingpong.c on each MPI that is installed.
#
#   pingpong.sh PATH_OF_UCS_DEBUG
set -euo pipefail
command=$(realpath "$1")
source=$(realpath "$(dirname "$0")/pingpong.c")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

instructions() {
    "$command" run valgrind -q --tool=callgrind --toggle-collect=batch --callgrind-out-file=counts \
        ./pingpong "$1" >/dev/null 2>&1
    sed -n 's/^totals: //p' counts
}

for mpi in openmpi mpich; do
    command -v mpicc.$mpi >/dev/null || continue
    mpicc.$mpi -O2 -D_GNU_SOURCE "$source" -o pingpong -ldl
    echo -n "$mpi: "
    "$command" run --hang-timeout 10s mpirun.$mpi -n 2 -bind-to core ./pingpong
    echo "$mpi: $((($(instructions wrapped) - $(instructions bare) + 50000) / 100000)) more instructions a call (target 50)"
done
