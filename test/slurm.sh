#!/bin/bash
# Starts a real Slurm inside a cluster of cluster.sh. Run it on the head:
#
#   cluster.sh run slurm.sh DIRECTORY [NAME=VALUE...]
#
# Then SLURM_CONF=DIRECTORY/slurm.conf makes srun, salloc and sbatch work there. Each NAME=VALUE
# is a line for that file, in place of the usual one. The daemons end with the cluster.
set -eu
PATH=$PATH:/usr/sbin:/sbin
cluster=$(dirname "$(realpath "$0")")/cluster.sh
mkdir -p "$1"
cd "$1"

cat >slurm.conf <<CONF
ClusterName=test
SlurmctldHost=head
SlurmUser=root
StateSaveLocation=/run/slurm
SlurmdSpoolDir=/run/slurm
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
SlurmctldLogFile=$PWD/slurmctld.log
SlurmdLogFile=$PWD/slurmd.%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,bf_interval=1
MailProg=/bin/true
TmpFS=/run
ReturnToService=2
KillWait=2
NodeName=n[1-3] CPUs=2 RealMemory=1000
PartitionName=all Nodes=ALL Default=YES
PartitionName=shared Nodes=ALL OverSubscribe=FORCE:4
PartitionName=lenient Nodes=ALL OverSubscribe=FORCE:4 OverTimeLimit=UNLIMITED
CONF
for setting in "${@:2}"; do
    sed -i "/^${setting%%=*}=/d" slurm.conf
    echo "$setting" >>slurm.conf
done
printf '%s\n' CgroupPlugin=cgroup/v1 ConstrainRAMSpace=yes >cgroup.conf
(umask 077 && head -c 64 /dev/urandom >munge.key)

start() {
    echo "mkdir -p /run/munge /run/slurm && munged --force --key-file=$PWD/munge.key" \
        "--pid-file=/run/munge/pid --log-file=/run/munge/log --seed-file=/run/munge/seed &&" \
        "SLURM_CONF=$PWD/slurm.conf $1 </dev/null >/dev/null 2>&1"
}
sh -c "$(start slurmctld)"
for node in n1 n2 n3; do
    "$cluster" agent $node "$(start slurmd)"
done

for _ in $(seq 600); do
    [ "$(SLURM_CONF=slurm.conf sinfo --noheader --states=idle --responding --format=%D)" = 3 ] && exit
    sleep 0.1
done
echo "Slurm's nodes did not come up:" >&2
tail ./*.log >&2
exit 1
