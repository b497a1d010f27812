#!/bin/bash
# The kernel kills a rank for lack of memory, in a guest. The job runs as a plain user.
set -euo pipefail
# shellcheck source=test/platforms/lib.sh
source "$(dirname "$0")/lib.sh"

if [[ ${1:-} != --in-guest ]]; then
    install_packages iproute2 util-linux slurmctld slurmd slurm-client slurm-wlm-basic-plugins munge >&2
    mkdir -p "$cache/memory"
    for mpi in openmpi mpich; do
        "mpicc.$mpi" -g "$root/test/victims/mpi/memory_hog.c" -o "$cache/memory/hog.$mpi"
    done
    for boot in version-1 version-2 slurm; do
        GUEST_MEMORY=1G "$platforms/guest.sh" "$platforms/check-memory.sh" --in-guest $boot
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

# expect_proof_on_n2 PATTERN
expect_proof_on_n2() {
    expect log '^ucs-debug: (rank 1|a rank) on n2 was killed for lack of memory'
    expect log "$1"
}

# on_another_node MPI ID [SETTING]: three nodes, each with a cgroup for the job as LSF would make it.
# Only n2 runs short. Unless SETTING tells `run` of the job, it asks only while the launcher lives.
on_another_node() {
    local mpi=$1 id=$2 hosts=(-hosts 'n1,n2,n3') node

    [[ $mpi == mpich ]] || hosts=(-H 'n1,n2,n3' --bind-to none)
    for node in n1 n2 n3; do
        mkdir -p "/sys/fs/cgroup/$node/job.$id.1"
        echo +memory >"/sys/fs/cgroup/$node/cgroup.subtree_control"
        echo 300M >"/sys/fs/cgroup/$node/job.$id.1/memory.max"
    done
    cat >agent <<END
#!/bin/sh
host=\$1
shift
exec $cluster agent \$host "test -e /sys/fs/cgroup/cgroup.procs || mount -t cgroup2 none /sys/fs/cgroup;
echo 0 >/sys/fs/cgroup/\$host/job.$id.1/cgroup.procs; export LSB_JOBID=$id HWLOC_PLUGINS_PATH=/none; \$*"
END
    chmod +x agent

    export CLUSTER_STATE=$PWD/cluster
    "$cluster" up 3
    "$cluster" run env OMPI_MCA_plm_rsh_agent="$PWD/agent" HYDRA_LAUNCHER_EXEC="$PWD/agent" "${@:3}" \
        timeout 200 "$installed/bin/ucs-debug" run "mpirun.$mpi" "${hosts[@]}" -n 3 \
        "$cache/memory/hog.$mpi" eat >log 2>&1 || true
    "$cluster" down
    expect_proof_on_n2 'OOM killer in .*memory.events'
    expect log 'limit on n2 is 300 MiB'
}

# Slurm removes a job's cgroups from a node as soon as no step runs there.
start_slurm() {
    cd "$(mktemp -d)"
    chmod 755 .
    export CLUSTER_STATE=$PWD/cluster SLURM_CONF=$PWD/slurm.conf
    "$cluster" up 3
    for node in n1 n2 n3; do
        "$cluster" run "$cluster" agent $node "mount -t tmpfs none /sys/fs/cgroup"
        for controller in memory freezer cpuset devices cpuacct; do
            "$cluster" run "$cluster" agent $node \
                "mount --mkdir -t cgroup -o $controller none /sys/fs/cgroup/$controller"
        done
    done
    "$cluster" run "$root/test/slurm.sh" "$PWD" \
        ProctrackType=proctrack/cgroup TaskPlugin=task/cgroup SelectTypeParameters=CR_CPU_Memory
}

# in_batch_job DMESG_RESTRICT COMMAND...
in_batch_job() {
    echo "$1" >/proc/sys/kernel/dmesg_restrict
    "$cluster" run env -u HYDRA_LAUNCHER -u HYDRA_LAUNCHER_EXEC -u OMPI_MCA_plm_rsh_agent TMPDIR=/tmp \
        "${as_user[@]}" sbatch -N3 -n3 --mem=300M -o log \
        --wrap "$installed/bin/ucs-debug run ${*:2}; touch ended"
    await test -e ended
}

# under_slurm MPI LAUNCHER...
under_slurm() {
    in_batch_job 0 "${@:2}" "$cache/memory/hog.$1" eat
    expect_proof_on_n2 "limit on n2 is 300 MiB, and its cgroup's peak was"
}

under_slurm_without_log() {
    in_batch_job 1 "${@:2}" "$cache/memory/hog.$1" eat
    expect_proof_on_n2 'Slurm has said "Out Of Memory"'
}

# The kernel's log has the kills of the jobs before it.
other_sigkill_under_slurm() {
    in_batch_job 0 "${@:2}" "$cache/memory/hog.$1" kill
    expect log '^ucs-debug: .* killed by SIGKILL'
    refuse log '^(ucs-debug:| ) .*( memory|OOM)'
}

cluster=$root/test/cluster.sh
modprobe -a bridge veth

if [[ $2 == slurm ]]; then
    start_slurm
    check "lack of memory under Slurm, srun" under_slurm openmpi srun -K --mpi=pmix
    check "lack of memory under Slurm, openmpi" under_slurm openmpi mpirun.openmpi --bind-to none
    check "lack of memory under Slurm, mpich" under_slurm mpich mpirun.mpich
    check "the same without the kernel's log, srun" under_slurm_without_log openmpi srun -K --mpi=pmix
    check "the same without the kernel's log, mpich" under_slurm_without_log mpich mpirun.mpich
    check "another SIGKILL under Slurm is not put down to memory" other_sigkill_under_slurm mpich mpirun.mpich
    exit
fi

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
id=0
for mpi in openmpi mpich; do
    check "lack of memory in a cgroup of version 2, $mpi" limit_of_version_2 $mpi
    check "another SIGKILL there is not put down to memory, $mpi" other_sigkill $mpi
    check "a job close to its limit is left alone, $mpi" close_to_the_limit $mpi
    check "lack of memory on one of three nodes, $mpi" on_another_node $mpi $((++id)) LSB_JOBID=$id
done
check "the same while Open MPI is still ending the job" on_another_node openmpi $((++id))
