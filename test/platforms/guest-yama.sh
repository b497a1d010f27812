#!/bin/bash
# The guest's part of check-yama.sh. What each check has printed is left in /out.
#
#   guest-yama.sh PROGRAMS [SCOPE...]
set -euo pipefail
# shellcheck source=test/platforms/lib.sh
source "$(dirname "$0")/lib.sh"
require_guest
programs=$1
shift
(($# > 0)) || set -- 1 2 3 # 3 cannot be undone

export PATH=$installed/bin:$PATH UCS_CACHE_DIR=/tmp/symbols
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
user=("${as_user[@]}" timeout -k 5 150)

# start COMMAND...: in the background, until the check ends.
start() {
    "$@" >job.log 2>&1 &
    job=$!
    trap 'kill "$job" 2>/dev/null || true; wait "$job" || true' EXIT
}

check_doctor() {
    "${user[@]}" ucs-debug doctor >log
    expect log "^note +ptrace .*ptrace_scope is $scope"
    if ((scope == 1)); then
        refuse log 'cannot work'
    else
        expect log "^note +debugger .*freeze.*cannot work.*ptrace_scope is $scope"
    fi
}

check_crash() {
    "${user[@]}" ucs-debug run --report-dir out mpirun.openmpi -n 3 "$programs/tide" >log 2>&1 || true
    expect log 'rank 2 .*crashed in store_halo \(.*tide.c:[0-9]'
    [[ $(jq -r .missing out/job.json) == '' ]] || complain log "A rank was not read"
}

# read_job [FRONT...]
read_job() {
    start "${as_user[@]}" "$@" mpirun.openmpi -n 2 "$programs/chatter"
    await grep -q 'is under way' job.log
    "${user[@]}" ucs-debug stacks --job "$job" >log 2>&1 || true
    kill -0 "$job"
}

check_stacks_under_run() {
    read_job ucs-debug run
    expect log 'main .*chatter.c:[0-9]'
    refuse log 'cannot be read'
}

# Under scope 1, Open MPI's ranks admit any tracer, for the sake of its shared memory.
check_stacks_of_plain_job() {
    read_job
    if ((scope == 1)); then
        expect log 'main .*chatter.c:[0-9]'
    else
        expect log "cannot be read.*Yama.*ptrace_scope is $scope"
        refuse log 'deadlock|is gone|are gone'
    fi
}

# attach_as_printed [PREFIX...]: the process and its debugger have the same rights.
attach_as_printed() {
    start "$@" env "LD_PRELOAD=$installed/lib/libucs-debug.so" UCS_HANDLE_ERRORS=bt,freeze \
        "$programs/null_write"
    await grep -q 'from another node' job.log
    "$@" sh -c "$(sed -n 's/.*on this node: *//p' job.log) -batch -iex 'set auto-solib-add off' -ex 'info inferiors'" >log 2>&1 || true
    expect log "process $job"
    refuse log 'not permitted'
}

# refuse_to_wait ACTIONS PATTERN [PREFIX...]
refuse_to_wait() {
    local status=0

    "${@:3}" timeout 60 env "LD_PRELOAD=$installed/lib/libucs-debug.so" "UCS_HANDLE_ERRORS=$1" \
        "$programs/null_write" >log 2>&1 || status=$?
    expect log "$2.*ptrace_scope is $scope"
    expect log '#0 .*null_write.c:[0-9]'
    refuse log 'Process frozen|gdb.* -p '
    ((status == 139))
}

keeping_log() {
    "$@"
    cp log "/out/$scope-$1.log"
}

for scope; do
    echo "$scope" >/proc/sys/kernel/yama/ptrace_scope
    check "Yama $scope, doctor" keeping_log check_doctor
    check "Yama $scope, a crash in a job" keeping_log check_crash
    check "Yama $scope, stacks of a job under run" keeping_log check_stacks_under_run
    check "Yama $scope, stacks of a plain job" keeping_log check_stacks_of_plain_job
    if ((scope == 1)); then
        check "Yama 1, gdb attaches as printed" keeping_log attach_as_printed "${as_user[@]}"
        continue
    fi
    check "Yama $scope, freeze" keeping_log refuse_to_wait freeze 'Not freezing' "${as_user[@]}"
    check "Yama $scope, debug" refuse_to_wait debug 'Not starting' "${as_user[@]}"
    if ((scope == 2)); then
        check "Yama 2, root still freezes" attach_as_printed
    else
        check "Yama 3, not even root freezes" refuse_to_wait bt,freeze 'Not freezing'
    fi
done
