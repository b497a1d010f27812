#!/bin/bash
# The part of check-tarball.sh that runs Apptainer, as a plain user and on images of its own making.
#
#   in-guest.sh WORK_DIRECTORY APPTAINER_BIN MPICH_BIN
set -euo pipefail
# shellcheck source=test/platforms/lib.sh
source "$(dirname "$0")/../lib.sh"
require_guest

# Apptainer binds /tmp by itself, so the installations go where no container sees them.
cp -a "$1/moved" /opt/tarball
cp -a "$1/from-source" /opt/from-source
mkdir /images
cp -a "$1"/{glibc-2.28,glibc-2.17,musl} /images
image=/images/glibc-2.28
PATH=$2:$3:$PATH

# The user must be able to reach the programs, wherever the cache is.
for ((directory = ${#cache}; directory > 0; directory--)); do
    [[ ${cache:directory:1} != / ]] || chmod o+x "${cache:0:directory}"
done
echo 'user:x:65534:65534::/home/user:/bin/sh' >/etc/passwd
install -d -o 65534 /home/user
modprobe fuse
chmod 666 /dev/fuse

# run INSTALLATION ARGUMENT...
run() {
    HOME=/home/user timeout -k 5 500 "${as_user[@]}" "/opt/$1/bin/ucs-debug" run "${@:2}" >log 2>&1 &&
        status=0 || status=$?
}

reports_a_job() {
    HOME=/home/user "${as_user[@]}" apptainer -s build image.sif "$image"

    # The FUSE daemons of the ranks that hydra kills keep its pipes open, so it never ends.
    run tarball mpiexec.hydra -n 3 apptainer exec image.sif /app/tide &
    await grep -q 'full report' log
    expect log 'exchange .*tide.c:25 +2 ranks'
    expect log '^ucs-debug: rank 2 .*crashed in store_halo \(.*tide.c:16\)'
    expect log 'other 2 ranks wait for it in MPI_Barrier #2'
    refuse log 'cannot be preloaded'
}

reports_a_job_that_starts_inside() {
    run tarball apptainer exec "$image" mpiexec.hydra -n 3 /app/tide
    expect log '^ucs-debug: rank 2 .*crashed in store_halo \(.*tide.c:16\)'
}

# reports_a_crash OPTION...
reports_a_crash() {
    run tarball apptainer exec "$@" "$image" /app/crash
    ((status == 139)) || complain log "Status $status"
    expect log '^ucs-debug: .*crashed in .*null_write.c:[0-9]+\): .*null pointer'
}

keeps_the_images_preload() {
    cp -a "$image" own
    mkdir -p own/.singularity.d/env
    touch own/.singularity.d/env/99-base.sh
    echo 'export LD_PRELOAD=libnss_files.so.2' >own/.singularity.d/env/90-environment.sh
    run tarball apptainer exec --cleanenv own /app/loaded
    expect log '/libnss_files.so.2$'
    expect log '/libucs-debug.so$'
}

says_what_to_bind() {
    cp -a "$image" own
    mkdir -p own/opt/tarball own/home/user "own$PWD"
    chown -R 65534 own
    run tarball mpiexec.hydra -n 1 apptainer exec --writable own /app/crash
    expect log 'Try: .*--bind /opt/tarball\)'
    refuse log 'statically'

    run tarball apptainer exec --writable --bind /opt/tarball own /app/crash
    expect log '^ucs-debug: .*crashed in .*null_write.c'
}

# The program is on the host too, so that its raw frames can be named there.
degrades_to_raw_frames() {
    cp "$image/app/crash" .
    run from-source mpiexec.hydra -n 1 apptainer exec "$image" ./crash
    expect log 'rank 0\] +#0 .*crash\+0x'
    expect log '^ucs-debug: rank 0 .*crashed in store_value \(.*null_write.c:10\)'
}

# does_no_harm IMAGE PATTERN [LAUNCHER...]
does_no_harm() {
    run from-source apptainer exec "/images/$1" "${@:3}" /app/loaded
    ((status == 0)) || complain log "Status $status"
    expect log "$2"
}

check "Apptainer: a crash in an MPI job, with the prefix not bound" reports_a_job
check "Apptainer: the launcher inside the container" reports_a_job_that_starts_inside
check "Apptainer: --containall" reports_a_crash --containall
check "Apptainer: --compat" reports_a_crash --compat --env LD_PRELOAD=
check "Apptainer: the image's own LD_PRELOAD stays" keeps_the_images_preload
check "Apptainer: --writable is told what to bind" says_what_to_bind
check "Apptainer: a build that is too new gives raw frames, and the verdict" degrades_to_raw_frames
check "Apptainer: that build stops no launcher" does_no_harm glibc-2.28 libucs-debug.so mpiexec.hydra -n 1
check "Apptainer: nor a program on glibc 2.17" does_no_harm glibc-2.17 libucs-debug.so
check "Apptainer: nor one on musl" does_no_harm musl ld-musl
