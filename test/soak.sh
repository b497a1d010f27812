#!/bin/bash
# Crashes multi-threaded processes at random moments, and counts what goes wrong.
#
#   soak.sh PATH_OF_LIBRARY [COUNT]
set -euo pipefail

# In a session of our own, whatever is left behind can be told from all else.
(($(ps -o sid= $$) == $$)) || exec setsid --wait "$0" "$@"

library=$(realpath "$1")
count=${2:-5000}
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
gcc -g -O1 -pthread "$(dirname "$0")/victims/soak.c" -o "$work/soak" -ldl
cd "$work"
ulimit -c 0

crash() {
    local seed=$1 status=0 signal problem=

    timeout --foreground -s KILL 100 env LD_PRELOAD="$library" UCS_HANDLE_ERRORS=bt ./soak "$seed" \
        >"$seed.out" 2>"$seed.err" || status=$?
    signal=$(<"$seed.out")
    if ((status == 128 + 9)); then
        problem=hung
    elif ((status != 128 + signal)); then
        problem=wrong-signal
    elif [[ $(grep -c 'Caught signal' "$seed.err") != 1 ]] ||
        ! grep -q "Caught signal $signal " "$seed.err" ||
        ! grep -qE '#[0-9]+ +strike +.*soak\.c:[0-9]+' "$seed.err"; then
        problem=lost-report
    fi
    [[ -z $problem ]] || { echo "$problem with seed $seed, status $status:" && cat "$seed.err"; } >&3
    rm "$seed.out" "$seed.err"
    echo "${problem:-reported}"
}

lanes=$((2 * $(nproc)))
for ((lane = 0; lane < lanes; lane++)); do
    for ((seed = lane; seed < count; seed += lanes)); do
        crash $seed
    done 3>&2 2>/dev/null >"outcomes.$lane" &
done
wait

pgrep --session $$ >processes
left=$(($(wc -l <processes) - 1))
for outcome in reported hung wrong-signal lost-report; do
    echo -n "$(cat outcomes.* | grep -cx $outcome) $outcome, "
done
echo "$left left behind"
(($(cat outcomes.* | grep -cx reported) == count && left == 0))
