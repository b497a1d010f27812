#!/bin/bash
# Faults of RDMA on Soft-RoCE, with Debian's UCX and with conda-forge's newest, in one guest.
# Arguments choose trials, as in guest-verbs.sh.
set -euo pipefail
# shellcheck source=test/platforms/lib.sh
source "$(dirname "$0")/lib.sh"

install_packages iproute2 ibverbs-providers libucx0 openmpi-bin libopenmpi-dev jq
newest=$(conda_prefix verbs openmpi ucx)
programs=$cache/verbs
mkdir -p "$programs"
mpicc.openmpi -g "$root/test/victims/mpi/chatter.c" -o "$programs/chatter-debian"
OMPI_CC=gcc "$newest/bin/mpicc" -g "$root/test/victims/mpi/chatter.c" -o "$programs/chatter-newest"
"$platforms/guest.sh" "$platforms/guest-verbs.sh" "$newest" "$programs" "$@"
