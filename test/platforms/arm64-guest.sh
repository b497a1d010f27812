#!/bin/bash
# What check-arm64.sh runs in a guest. Each argument names a function below: arm64-guest.sh PART...
set -u
# shellcheck source=test/platforms/lib.sh
source "$(dirname "$0")/lib.sh"
require_guest

build=$root/build-arm64
installed=$build/stage/usr/local
victims=$root/test/victims
setting="arm64, pages of $(($(getconf PAGESIZE) / 1024)) KiB"

PATH=$installed/bin:$PATH
export UCS_CACHE_DIR=/tmp/cache OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_plm=isolated OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader

# UCX's memory hooks patch code, and with such pages the guest may go on running the old code.
if (($(getconf PAGESIZE) == 65536)); then
    mkdir -p /etc/ucx
    echo UCX_MEM_EVENTS=no >/etc/ucx/ucx.conf
fi
mkdir -p /usr/local/bin
for name in gcc g++ gfortran objcopy; do
    ln -sf "$platforms/arm64-remote-tool.sh" "/usr/local/bin/$name"
done
mpi_flags=(-I=/usr/lib/aarch64-linux-gnu/openmpi/include -L=/usr/lib/aarch64-linux-gnu/openmpi/lib -lmpi)

# gtests FILTER...: one line for each test, with the output of one that fails.
gtests() {
    local IFS=:

    "$build/bin/tests" --gtest_filter="$*" | mawk -W interactive -v setting="$setting" '
        /^\[ RUN / { output = ""; is_running = 1; next }
        is_running && /^\[ +(OK|FAILED|SKIPPED) +\]/ {
            sub(/ends_and_is_reported_as_its_header_says\//, "")
            sub(/, where GetParam.*/, "")
            print ($2 == "OK" ? "PASSED" : output "FAILED") ": " setting ": " $4
            is_running = 0
            count++
        }
        { output = output "    " $0 "\n" }
        END { if (is_running || count == 0) print output "FAILED: " setting ": the tests broke off" }'
}

# line_of VICTIM LABEL: a pattern for the place that is marked "@frame LABEL".
line_of() {
    printf '%s:%s\\b' "${1##*/}" "$(grep -nE "@frame $2( |$)" "$victims/$1" | cut -d: -f1)"
}

live_process_and_core() {
    local pid label

    gcc -g -O2 -pthread "$victims/waiter.c" -o waiter
    mkfifo input
    ulimit -c unlimited
    LD_PRELOAD=$installed/lib/libucs-debug.so ./waiter <input >out 2>err &
    pid=$!
    exec 3>input
    await grep -q ready out
    ucs-debug stacks $pid >live
    echo '!' >&3
    wait $pid || (($? == 139))
    ucs-debug stacks --core core >dead

    for label in worker progress main; do
        expect live "$(line_of waiter.c $label)"
        expect dead "$(line_of waiter.c $label)"
    done
    expect live "$(line_of waiter.c echo_input)"
    expect dead "#0 echo_input .*$(line_of waiter.c crash)"
    expect dead 'through a null pointer'
    cat live dead | refuse /dev/stdin 'guessed'
}

python_crash() {
    cat >crash.py <<'END'
import ctypes
def measure(text):
    return ctypes.CDLL(None).strlen(text)
measure(None)
END
    ucs-debug run python3 crash.py >log 2>&1 || (($? == 139))
    expect log '^ucs-debug: .*measure \(.*crash.py:3\)'
    expect log '#[0-9]+ <module> .*crash.py:4'
}

# mpi_job VICTIM ARGUMENT [FLAG...]: runs it on two ranks. It must fail.
mpi_job() {
    gcc -g -O1 "$victims/$1" -o case "${mpi_flags[@]}"
    if timeout 300 ucs-debug run --report-dir records "${@:3}" mpirun -n 2 ./case "$2" >log 2>&1; then
        complain log "The job has succeeded."
    fi
}

mpi_crash() {
    mpi_job mpi/crash.c 1
    expect log "^ucs-debug: rank 1 .*crashed in store_halo \(.*$(line_of mpi/crash.c store_halo)\): write"
    expect log 'MPI_Allreduce #2'
}

mpi_exit() {
    mpi_job exits/endings.c exit
    expect log '^ucs-debug: rank 1 .*exit.*endings.c:[0-9]+'
    expect records/job.json '"kind": "exit"'
}

mpi_deadlock() {
    mpi_job ../platforms/containers/stuck.c none --hang-timeout 5s --on-hang abort
    expect log '^ucs-debug: deadlock: ranks 0-1 wait for each other'
    expect log 'MPI_Recv from rank 0, .*stuck.c:11'
}

# landing_pads SIGNAL: how a program ends that has every branch into our library checked.
landing_pads() {
    local status=0

    gcc -g -D_GNU_SOURCE "$victims/aarch64/landing_pads.c" -o case "${mpi_flags[@]}"
    LD_PRELOAD=$installed/lib/libucs-debug.so OMPI_MCA_ess_singleton_isolated=1 ./case 2>log || status=$?
    [[ $(kill -l $status) == "$1" ]] || complain log "It ended with status $status."
    [[ $1 == ILL ]] || expect log '#0 work .*landing_pads.c'
}

faults() {
    gtests 'fault.*'
}

# Of those that are left out, one needs pkg-config, and the other is too slow under emulation.
others() {
    gtests 'architectures.*' 'aarch64.*' 'cursor.*' 'reading.*' 'caught_fault.*' \
        'invisible_signals.every_way*' 'invisible_signals.an_earlier*' 'invisible_signals.errno*' \
        'values.each_kind*' 'values.cxx*' 'values.fortran*' '-reading.libunwind*' 'cursor.never_faults*'
}

vectors() {
    gtests 'aarch64.a_frame_with_sve*' 'aarch64.a_walk*'
}

programs() {
    check "$setting: a live process and its core" live_process_and_core
    check "$setting: a crash under Python" python_crash
}

mpi() {
    check "$setting: an MPI crash" mpi_crash
    check "$setting: an MPI exit" mpi_exit
    check "$setting: an MPI deadlock" mpi_deadlock
}

# From here on, the library and all that is compiled have branch protection. The guest's change to
# the build is lost when it ends.
protect() {
    check "$setting: the processor checks landing pads" landing_pads ILL
    setting+=", branch protection"
    echo -mbranch-protection=standard >/out/flags
    cp "$build-protected/.libs/libucs-debug.so" "$installed/lib/libucs-debug.so"
    check "$setting: the library has its landing pads" landing_pads SEGV
}

for part; do
    eval "$part"
done
