#!/bin/bash
# Measures ucs-debug beside its peers. bench/run installs them.
#
#   peers.sh BUILD_DIRECTORY [crash | start | stacks | lookups | relay | output]...
set -euo pipefail
build=$(realpath "$1")
shift
sources=$(realpath "$(dirname "$0")")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"
ulimit -c 0

command=$build/bin/ucs-debug
cache=UCS_CACHE_DIR=$work/cache
ours=("$cache" "LD_PRELOAD=$build/.libs/libucs-debug.so")
cold='rm -rf cache'

# Sets wall, cpu and peak, each with an entry for each command.
compare() {
    "$build/bin/bench-compare" "$@" >results
    mapfile -t wall < <(cut -d' ' -f1 results)
    mapfile -t cpu < <(cut -d' ' -f2 results)
    mapfile -t peak < <(cut -d' ' -f3 results)
}

# row WORK UNIT OURS PEER PEER_NAME TARGET; the figures may be sums.
row() {
    awk "BEGIN { ratio = ($3) / ($4)
        printf \"%-36s %8.2f %s %8.2f %s %-16s %5.2f  %s\n\", \"$1\", $3, \"$2\", $4, \"$2\", \"$5\",
            ratio, \"$6\" == \"\" ? \"\" : \"target $6\" (ratio > \"$6\" + 0 ? \": MISSED\" : \"\") }"
}

# A command that is fast because it fails must not be timed.
must_print() {
    local output
    output=$(env "${@:2}" 2>&1 || true)
    grep -qE "$1" <<<"$output" || {
        echo "no '$1' from: ${*:2}"$'\n'"$output" >&2
        exit 1
    }
}

crash() {
    local libbacktrace=LD_PRELOAD=$work/libbacktrace.so backward=LD_PRELOAD=$work/backward.so
    local gdb=(gdb -nx -batch -ex run -ex bt) how

    gcc -g -O2 "$sources/peers/small.c" -o small
    gcc -O2 -shared -fPIC "$sources/peers/libbacktrace_handler.c" -o libbacktrace.so -lbacktrace
    g++ -O2 -shared -fPIC "$sources/peers/backward_handler.cc" -o backward.so -ldw
    for how in "${ours[*]}" "$libbacktrace" "$backward" "${gdb[*]}"; do
        # shellcheck disable=SC2086 # several words
        must_print 'libc_start_call_main\.h|strlen-.*\.S' $how ./small
    done 2> >(grep -v 'Segmentation fault  ' >&2)

    compare 21 1 "$cold" /dev/null -- "${ours[@]}" ./small -- "$libbacktrace" ./small \
        -- "$backward" ./small -- "${gdb[@]}" ./small
    row "Crash to exit, cold" ms "${wall[0]}" "${wall[1]}" libbacktrace 1.0
    row "" ms "${wall[0]}" "${wall[2]}" backward-cpp ""
    row "" ms "${wall[0]}" "${wall[3]}" gdb ""
    must_print ' name = 0x0' "${ours[@]}" ./small 2> >(grep -v 'Segmentation fault  ' >&2)
    compare 21 1 "$cold" /dev/null -- "${ours[@]}" ./small -- gdb -nx -batch -ex run -ex 'bt full' ./small
    row "The same, against gdb's values" ms "${wall[0]}" "${wall[1]}" "gdb bt full" 0.2
    compare 41 1 "" /dev/null -- "${ours[@]}" ./small -- "$libbacktrace" ./small
    row "Crash to exit, warm" ms "${wall[0]}" "${wall[1]}" libbacktrace 0.1
    compare 5 64 "$cold" /dev/null -- "${ours[@]}" ./small -- "$libbacktrace" ./small
    row "64 crashes at once, cold" ms "${wall[0]}" "${wall[1]}" libbacktrace 0.25
}

start() {
    must_print 'libucs\.so' LD_PRELOAD=libucs.so.0 cat /proc/self/maps
    compare 2001 1 "" /dev/null -- /bin/true -- "${ours[@]}" /bin/true \
        -- LD_PRELOAD=libucs.so.0 /bin/true
    row "Added to a start" ms "${wall[1]} - ${wall[0]}" "${wall[2]} - ${wall[0]}" libucs 0.5
}

stacks() {
    local ranks=() launcher input

    mpicc.openmpi -g "$sources/peers/ranks.c" -o ranks
    coproc job { exec mpirun.openmpi --allow-run-as-root --oversubscribe -n 8 ./ranks; }
    launcher=$! input=${job[1]}
    mapfile -t -n 8 ranks <&"${job[0]}"

    must_print 'ranks\.c:[0-9]+ +7 ranks' "$cache" "$command" stacks --job "$launcher"
    must_print 'ranks\.c:[0-9]+' eu-stack -s -i -p "${ranks[0]}"
    # shellcheck disable=SC2016 # for the inner shell
    compare 9 1 "$cold" /dev/null -- "$cache" "$command" stacks --job "$launcher" \
        -- "$cache" "$command" stacks "${ranks[@]}" \
        -- sh -c 'for pid; do eu-stack -s -i -p $pid; done' - "${ranks[@]}"
    row "Stacks of 8 ranks, cold, CPU" ms "${cpu[0]}" "${cpu[2]}" eu-stack 0.25
    row "The same by their pids" ms "${cpu[1]}" "${cpu[2]}" eu-stack 0.25
    echo >&"$input"
    wait "$launcher"
}

lookups() {
    local names=(- llvm-symbolizer addr2line libbacktrace) library id count fastest i

    library=$(dpkg -L librados2 | grep -m1 'libceph-common\.so\.')
    id=$(readelf -n "$library" | sed -n 's/.*Build ID: //p')
    gcc -O2 "$sources/peers/libbacktrace_lookup.c" -o lookup -lbacktrace
    for count in 20 10000; do
        "$sources/../test/addresses.sh" $count "/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug" >in
        must_print '\.cc:[1-9]' "$cache" "$command" lookup -e "$library" <in
        must_print '\.cc:[1-9]' ./lookup "$library" <in

        compare 3 1 "$cold" in -- "$cache" "$command" lookup -e "$library" \
            -- llvm-symbolizer -e "$library" -- addr2line -fiCe "$library" -- ./lookup "$library"
        fastest=1
        for i in 2 3; do
            ((${cpu[i]%.*} >= ${cpu[fastest]%.*})) || fastest=$i
        done
        row "$count lookups, cold, CPU" ms "${cpu[0]}" "${cpu[fastest]}" "${names[fastest]}" 0.8
        row "" MB "${peak[0]}" "${peak[1]}" llvm-symbolizer 1.0
    done
}

relay() {
    # shellcheck disable=SC2016 # for the inner shell
    local piped=(sh -c '"$@" | cat' -) job=(mpirun.mpich -n 1 cat lines) path=PATH=$PATH

    seq 2000000 >lines
    "$command" run "${job[@]}" </dev/null | cmp - lines
    compare 41 1 "" /dev/null -- "$path" "${piped[@]}" "$command" run "${job[@]}" \
        -- "$path" "${piped[@]}" "${job[@]}"
    row "2 million lines through run" ms "${wall[0]}" "${wall[1]}" mpirun.mpich 1.2
    row "The same, CPU" ms "${cpu[0]}" "${cpu[1]}" mpirun.mpich ""
}

# A rank is timed, since only a process that has started MPI has its output remembered.
output() {
    mpicc.mpich -O2 "$sources/peers/printer.c" -o printer
    must_print '^step 0' "${ours[@]}" ./printer 1
    compare 11 1 "" /dev/null -- "${ours[@]}" ./printer 1000000 -- ./printer 1000000
    row "A million flushed lines, CPU" ms "${cpu[0]}" "${cpu[1]}" "no library" 1.1
}

(($# > 0)) || set -- crash start stacks lookups relay output
printf '%-36s %11s %11s %-16s %s\n' Work ucs-debug Peer "" Ratio
for part; do
    "$part"
done
