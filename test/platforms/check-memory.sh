#!/bin/bash
# The kernel kills a rank for lack of memory, in a guest. The job runs as a plain user.
set -euo pipefail
# shellcheck source=test/platforms/lib.sh
source "$(dirname "$0")/lib.sh"

if [[ ${1:-} != --in-guest ]]; then
    install_packages iproute2 util-linux >&2
    mkdir -p "$cache/memory"
    for mpi in openmpi mpich; do
        "mpicc.$mpi" -g "$root/test/victims/mpi/memory_hog.c" -o "$cache/memory/hog.$mpi"
    done
    for version in version-1 version-2; do
        GUEST_MEMORY=1G "$platforms/guest.sh" "$platforms/check-memory.sh" --in-guest $version
    done
    exit
fi
require_guest

# job MPI WAY: three ranks on this node.
job() {
    "${as_user[@]}" timeout 200 "$installed/bin/ucs-debug" run "mpirun.$1" -n 3 \
        "$cache/memory/hog.$1" "$2" >log 2>&1
}

# enter CGROUP LIMIT_FILE
enter() {
    mkdir -p "$1"
    echo 400M >"$1/$2"
    echo $BASHPID >"$1/cgroup.procs"
}

# expect_proof COUNTER: hydra names no rank, but the one that is gone may show.
expect_proof() {
    expect log '^ucs-debug: (rank 1|a rank) on guest was killed for lack of memory'
    expect log "OOM killer in .*$1"
    expect log 'When last seen, ranks .* held [0-9.]+ MiB'
}

limit_of_version_1() {
    enter /sys/fs/cgroup/memory/job memory.limit_in_bytes
    job openmpi eat || true
    expect_proof memory.oom_control
    expect log "limit on guest is 400 MiB, and its cgroup's peak was"
}

limit_of_version_2() {
    enter "/sys/fs/cgroup/$1" memory.max
    job "$1" eat || true
    expect_proof memory.events
    expect log "limit on guest is 400 MiB, and its cgroup's peak was"
}

whole_node() {
    job openmpi eat || true
    expect_proof /proc/vmstat
    expect log 'The node has [0-9.]+ MiB'
}

# In the cgroup that has counted a kill for an earlier job.
other_sigkill() {
    enter "/sys/fs/cgroup/$1" memory.max
    job "$1" kill || true
    expect log '^ucs-debug: .* killed by SIGKILL'
    refuse log '^(ucs-debug:| ) .*( memory|OOM)'
}

close_to_the_limit() {
    enter "/sys/fs/cgroup/healthy-$1" memory.max
    job "$1" fit
    refuse log ucs-debug
}

# Three nodes, each with a cgroup for the job as Slurm would make it, where only n2 runs short.
on_another_node() {
    local mpi=$1 id=$2 cluster=$root/test/cluster.sh hosts=(-hosts 'n1,n2,n3') node

    [[ $mpi == mpich ]] || hosts=(-H 'n1,n2,n3' --bind-to none)
    for node in n1 n2 n3; do
        mkdir -p "/sys/fs/cgroup/$node/job_$id"
        echo +memory >"/sys/fs/cgroup/$node/cgroup.subtree_control"
        echo 300M >"/sys/fs/cgroup/$node/job_$id/memory.max"
    done
    cat >agent <<END
#!/bin/sh
host=\$1
shift
exec $cluster agent \$host "test -e /sys/fs/cgroup/cgroup.procs || mount -t cgroup2 none /sys/fs/cgroup;
echo 0 >/sys/fs/cgroup/\$host/job_$id/cgroup.procs; export SLURM_JOB_ID=$id HWLOC_PLUGINS_PATH=/none; \$*"
END
    chmod +x agent

    export CLUSTER_STATE=$PWD/cluster
    "$cluster" up 3
    "$cluster" run env OMPI_MCA_plm_rsh_agent="$PWD/agent" HYDRA_LAUNCHER_EXEC="$PWD/agent" \
        timeout 200 "$installed/bin/ucs-debug" run "mpirun.$mpi" "${hosts[@]}" -n 3 \
        "$cache/memory/hog.$mpi" eat >log 2>&1 || true
    "$cluster" down
    expect log '^ucs-debug: (rank 1|a rank) on n2 was killed for lack of memory'
    expect log 'limit on n2 is 300 MiB'
}

# A controller belongs to one version at a time, so each has a boot of its own.
if [[ $2 == version-1 ]]; then
    check "lack of memory on the whole node" whole_node
    mount -t tmpfs none /sys/fs/cgroup
    mkdir /sys/fs/cgroup/memory
    mount -t cgroup -o memory none /sys/fs/cgroup/memory
    check "lack of memory in a cgroup of version 1" limit_of_version_1
    exit
fi

echo +memory >/sys/fs/cgroup/cgroup.subtree_control
modprobe -a bridge veth
id=0
for mpi in openmpi mpich; do
    check "lack of memory in a cgroup of version 2, $mpi" limit_of_version_2 $mpi
    check "another SIGKILL there is not put down to memory, $mpi" other_sigkill $mpi
    check "a job close to its limit is left alone, $mpi" close_to_the_limit $mpi
    check "lack of memory on one of three nodes, $mpi" on_another_node $mpi $((++id))
done
