#!/bin/bash
# What a plain user gets under each scope of Yama, in one guest. Arguments choose the scopes.
set -euo pipefail
# shellcheck source=test/platforms/lib.sh
source "$(dirname "$0")/lib.sh"

install_packages openmpi-bin libopenmpi-dev gdb jq
programs=$cache/yama
mkdir -p "$programs"
mpicc.openmpi -g "$root/contrib/tide.c" -o "$programs/tide"
mpicc.openmpi -g "$root/test/victims/mpi/chatter.c" -o "$programs/chatter"
gcc -g "$root/test/victims/faults/null_write.c" -o "$programs/null_write"
"$platforms/guest.sh" "$platforms/guest-yama.sh" "$programs" "$@"
