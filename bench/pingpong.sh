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

# instructions ARGUMENT...: of one rank, under the launcher in $launcher
instructions() {
    rm -f counts.*
    "$command" run "${launcher[@]}" valgrind -q --tool=callgrind --toggle-collect='batch*' \
        --callgrind-out-file=counts.%p ./pingpong "$@" >/dev/null 2>&1
    sed -n 's/^totals: //p' counts.* | head -n 1
}

added() {
    echo $((($(instructions wrapped "$@") - $(instructions bare "$@") + 50000) / 100000))
}

for mpi in openmpi mpich; do
    command -v mpicc.$mpi >/dev/null || continue
    mpicc.$mpi -O2 -D_GNU_SOURCE "$source" -o pingpong -ldl
    echo -n "$mpi: "
    "$command" run --hang-timeout 10s mpirun.$mpi -n 2 -bind-to core ./pingpong
    launcher=()
    echo "$mpi: $(added) more instructions a send or receive (target 50)"
    launcher=("mpirun.$mpi" -n 2)
    echo "$mpi: $(added collective) more instructions a collective"
done
