#!/bin/bash
# The guest's part of check-verbs.sh: two ranks of a plain user, on two Soft-RoCE devices that a
# veth pair joins. Each job's output and report are left in /out.
#
#   guest-verbs.sh CONDA_PREFIX PROGRAMS [UCX:TRANSPORT:FAULT...]
set -euo pipefail
# shellcheck source=test/platforms/lib.sh
source "$(dirname "$0")/lib.sh"
require_guest
newest=$1 programs=$2
shift 2

# The link goes down first, so that the later trials start with counters that are not 0.
(($# > 0)) || set -- {debian,newest}:{rc:down,ud:down,rc:drop,ud:drop,rc:kill,rc:memlock,rc:none}

# Both ends are in one network namespace, so each must accept packets from a local address.
modprobe -a veth crc32_generic rdma_rxe ib_uverbs sch_netem
ip link add v0 type veth peer name v1
for i in 0 1; do
    sysctl -q "net.ipv4.conf.v$i.accept_local=1" "net.ipv4.conf.v$i.arp_ignore=1"
    ip addr add "10.9.0.$((i + 1))/24" dev "v$i"
    ip link set "v$i" up
    rdma link add "rxe$i" type rxe netdev "v$i"
done
ulimit -l unlimited

# Open MPI takes UCX only for Mellanox devices, unless told otherwise. GID 1 is the IPv4 address,
# and with its check of GIDs UCX drops all that Soft-RoCE delivers over IPv4.
export OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any OMPI_MCA_btl=self
export OMPI_MCA_osc=ucx PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export UCX_IB_GID_INDEX=1 UCX_UD_VERBS_ETH_DGID_CHECK=n UCX_WARN_UNUSED_ENV_VARS=n
export UCX_RC_RETRY_COUNT=3 UCX_RC_TIMEOUT=200ms UCS_CACHE_DIR=/tmp/symbols

# start ARGUMENT...: the job, in the background. Rank 1 is started by the words in `wrapper`.
start() {
    local mpirun=mpirun.openmpi

    [[ $ucx == debian ]] || mpirun=$newest/bin/mpirun
    [[ $transport != ud ]] || export UCX_UD_TIMEOUT=5s
    UCX_TLS=${transport}_v,self "${as_user[@]}" timeout -k 5 150 \
        "$installed/bin/ucs-debug" run --report-dir out "$mpirun" \
        -n 1 -x UCX_NET_DEVICES=rxe0:1 "$programs/chatter-$ucx" "$@" : \
        -n 1 -x UCX_NET_DEVICES=rxe1:1 "${wrapper[@]}" "$programs/chatter-$ucx" "$@" >log 2>&1 &
    job=$!
    trap stop EXIT
}

stop() {
    kill "$job" 2>/dev/null || true
    wait "$job" || true
    cp -r . "/out/$ucx-$transport-$fault"
}

is_under_way() {
    [[ $(grep -c 'is under way' log) == 2 ]]
}

# Leaves it in the file `verdict`, and checks what holds for every fault.
await_verdict() {
    await test -s out/job.json
    jq -r '.verdict | "\(.kind) \(.cause) \(.suspects)", .summary, .details[]' out/job.json >verdict
    expect verdict '^Try: '
    (($(wc -l <verdict) <= 9)) || complain verdict "The verdict is too long"

    grep -aE 'rank [01]\] (Network error|Fatal error|MPI error|Caught signal)' log |
        grep -aoE 'rank [01]' | sort | uniq -c >reports
    expect reports '^ +1 rank'
    refuse reports '^ +([02-9]|1[0-9])'
    [[ $(jq '[.processes[].rank] | length - (unique | length)' out/job.json) == 0 ]]
}

expect_both_ends() {
    expect verdict 'rank 0 on guest \(rxe0:1[,)]'
    expect verdict 'rank 1 on guest \(rxe1:1[,)]'
    if [[ $transport == rc ]]; then
        expect verdict '\((rxe0:1, 10\.9\.0\.1|rxe1:1, 10\.9\.0\.2)\)'
        expect verdict ': (transport retry counter exceeded|local QP operation error) \(rc_verbs\)'
    else
        expect verdict ': (Endpoint timeout \(ud(_verbs)?\)|Work Request Flushed Error \(verbs\))'
    fi
}

trial_down() {
    start
    await is_under_way
    ip link set v1 down
    await_verdict
    expect_both_ends
    expect verdict '^network link-down 1$'
    expect verdict 'rxe1:1 on guest is DOWN \(Disabled\)'
    refuse verdict 'ended|being lost'
}

trial_drop() {
    start
    await is_under_way
    tc qdisc add dev v1 root netem loss 100%
    await_verdict
    expect_both_ends
    expect verdict '^network packet-loss [01]$'
    expect verdict 'is ACTIVE, and .* is ACTIVE'
    [[ $transport == ud ]] || expect verdict 'has counted [0-9]+ time-out'
    refuse verdict 'ended|down|of the link'
}

# The wrapper keeps the launcher from ending the job before UCX has noticed.
trial_kill() {
    wrapper=(sh -c '"$@"; sleep 150' sh)
    start
    await is_under_way
    kill -KILL "$(sed -n 's/^rank 1 is under way as pid //p' log)"
    await_verdict
    expect_both_ends
    expect verdict '^network peer-ended 1$'
    refuse verdict 'down|being lost'
}

trial_memlock() {
    ulimit -l 64
    start
    await_verdict
    expect verdict '^network ucx-error '
    expect verdict 'ibv_reg_mr.*Cannot allocate memory'
    expect verdict 'ulimit -l. is 64 KiB'

    # The flood ends, once each rank has had the time to report.
    await is_quiet
}

is_quiet() {
    local size

    size=$(stat -c %s log)
    sleep 2
    [[ $(stat -c %s log) == "$size" ]] && kill -0 "$job"
}

trial_none() {
    start 50
    wait "$job"
    expect log 'rank 0 is done'
    refuse <(grep -v '^rank [01] is ' log) .
    [[ ! -e out/job.json ]]
}

for trial; do
    IFS=: read -r ucx transport fault <<<"$trial"
    wrapper=()
    tc qdisc del dev v1 root 2>/dev/null || true
    ip link set v1 up
    await grep -q ACTIVE /sys/class/infiniband/rxe0/ports/1/state
    check "verbs, $trial" "trial_$fault"
done
