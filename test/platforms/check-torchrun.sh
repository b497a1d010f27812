#!/bin/bash
# The real torchrun with gloo, from conda-forge: on loopback, and on the cluster of namespaces.
# With arguments, only the checks of those names run.
# shellcheck source=test/platforms/lib.sh
source "$(dirname "$0")/lib.sh"

torch=$(conda_prefix torch pytorch-cpu numpy python=3.12) || exit
tool=$installed/bin/ucs-debug
train=$root/test/victims/python/train.py
cluster=$root/test/cluster.sh
here=(--nnodes 1 --master-addr 127.0.0.1 --local-addr 127.0.0.1 --master-port 29500)
across=(--nnodes 2 --nproc-per-node 1 --master-addr 10.201.0.1 --master-port 29500)
export OMP_NUM_THREADS=1 GLOO_SOCKET_IFNAME=lo

# "train.py:12", for the line with that label.
at() {
    echo "train.py:$(grep -n "@frame $1\$" "$train" | cut -d: -f1)"
}

# torch looks up names even for 127.0.0.1, so loopback too is that of a host of the cluster.
on_head() {
    "$cluster" run timeout -k 5 120 "$@"
}

# fails COMMAND...: its output goes to ./log.
fails() {
    local status=0

    on_head "$@" >log 2>&1 || status=$?
    ((status != 0)) || complain log "It succeeded"
}

# locally RANKS MODE [FLAG...]
locally() {
    fails "$tool" run --report-dir out "${@:3}" "$torch/bin/torchrun" "${here[@]}" \
        --nproc-per-node "$1" "$train" "$2"
}

# verdict KIND SUSPECTS MISSING: that of the only report.
verdict() {
    "$torch/bin/python" - out/job.json >verdict <<'PYTHON'
import json, sys
job = json.load(open(sys.argv[1]))
print(job["verdict"]["kind"], job["verdict"]["suspects"], job["missing"] or "none")
PYTHON
    [[ $(<verdict) =~ ^$*$ ]] || complain log "The verdict is '$(<verdict)', and not '$*'"
    [[ ! -e out/job.2.json ]] || complain log "There is a second report"
}

healthy() {
    on_head "$tool" run --hang-timeout 30s "$torch/bin/torchrun" "${here[@]}" --nproc-per-node 2 "$train" \
        healthy >log 2>&1
    refuse log 'ucs-debug|rank [0-9]\]'
    [[ $(ls -A) == log ]]
}

exception() {
    locally 3 raise
    verdict exit 2 none
    expect log "^ucs-debug: rank 2 .* in load_batch \(.*$(at raise)\): uncaught KeyError: 'labels'"
    expect log "Ranks 0-1 wait in all_reduce, in train \(.*$(at sum)\)"
}

preloaded() {
    fails env LD_PRELOAD="$installed/lib/libucs-debug.so" UCS_AUTO_RUN=on UCS_REPORT_DIR=out \
        "$torch/bin/python" -m torch.distributed.launch "${here[@]}" --nproc-per-node 2 --tee 3 \
        --log-dir logs "$train" crash
    verdict crash 1 none
    expect log "^ucs-debug: rank 1 .* crashed in load_batch \(.*$(at crash)\)"
    refuse log 'with -g|\{ucs-debug:'
}

# PyTorch itself aborts in some of these runs, which then have another right answer.
finished_early() {
    for _ in {1..15}; do
        rm -rf out
        locally 2 finish
        grep -q 'terminate called without an active exception' log || break
        verdict crash 1 none
        expect log "^ucs-debug: rank 1 .* crashed in .*libtorch.*still at work when Python shut down"
    done
    verdict exit 1 '(1|none)'
    expect log "^ucs-debug: rank 1 .*had finished"
    expect log "Rank 0 waited in all_reduce, in train \(.*$(at sum)\)"
}

skipped_collective() {
    locally 3 skip --hang-timeout 3s --on-hang abort
    verdict hang 2 none
    expect log "^ucs-debug: hang: .*rank 2 .* in recv, .*$(at skip).*0-1 wait in all_reduce"
}

gloo_timeout() {
    locally 2 timeout
    verdict hang 1 none
    expect log "^ucs-debug: hang: the job waits for rank 1 .* load_batch \(.*$(at stall)\)"
}

# With the default store, gloo would look for the other ranks at their addresses of the last attempt.
restarts() {
    on_head env TORCH_DISABLE_SHARE_RDZV_TCP_STORE=1 "$tool" run --report-dir out "$torch/bin/python" -m torch.distributed.run \
        --nnodes 1 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1 \
        --nproc-per-node 2 --max-restarts 2 "$train" restart >log 2>&1 || complain log "It failed"
    expect log "^ucs-debug: rank 1 .* was killed by SIGKILL"
    expect log "^ucs-debug: rank 1 .* uncaught KeyError"
    [[ -e out/job.2.json && ! -e out/job.3.json ]]
}

# Each node has a `run` of its own, and its output goes to ./nN.log.
through_spool() {
    local node

    for node in 1 2; do
        on_head "$cluster" agent n$node "cd $PWD &&" GLOO_SOCKET_IFNAME=eth0 \
            OMP_NUM_THREADS=1 "$tool" run --report-dir out "$torch/bin/torchrun" "${across[@]}" \
            --node-rank $((node - 1)) "$train" "$1" >n$node.log 2>&1 &
    done
    wait
    cat n1.log n2.log >log
}

spool_exception() {
    through_spool raise
    verdict exit 1 none
    expect n1.log "^ucs-debug: rank 1 on n2 exited in load_batch"
    expect n2.log "Rank 0 waits in all_reduce"
    [[ -z $(find . -name '.spool*') ]]
}

spool_kill() {
    through_spool kill
    verdict killed 1 1
    expect n1.log "^ucs-debug: rank 1 on n2 was killed by SIGKILL"
}

# The shell has the variables of Slurm's rank, and is none of the job's.
under_srun() {
    "$cluster" run "$root/test/slurm.sh" "$PWD/slurm"
    fails env SLURM_CONF="$PWD/slurm/slurm.conf" GLOO_SOCKET_IFNAME=eth0 \
        "$tool" run --report-dir out srun --nodelist n1,n2 --nodes 2 bash -c \
        "$torch/bin/torchrun ${across[*]} --nproc-per-node 2 --node-rank \$SLURM_NODEID $train raise; exit"
    verdict exit 3 none
    expect log "^ucs-debug: rank 3 on n2 exited in load_batch"
    expect log "Ranks 0-2 wait in all_reduce"
}

wanted=("$@")
try() {
    [[ ${#wanted[@]} == 0 || " ${wanted[*]} " == *" $1 "* ]] || return 0
    check "torchrun: $2" "$1"
}

CLUSTER_STATE=$(mktemp -u)
export CLUSTER_STATE
"$cluster" up
trap '"$cluster" down' EXIT

try healthy "a healthy job with failing helpers is left alone"
try exception "an exception, with every rank"
try preloaded "a crash under UCS_AUTO_RUN, torch.distributed.launch and --tee"
try finished_early "a rank that finishes early is named, and not the one that loses it"
try skipped_collective "a rank that skips a collective"
try gloo_timeout "gloo's time-out names the rank that was waited for"
try restarts "each restart is a launch of its own"
try spool_exception "two nodes, each under its own run"
try spool_kill "a rank that is killed on another node"
try under_srun "two nodes under srun"
