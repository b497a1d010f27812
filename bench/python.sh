#!/bin/bash
# Measures the CPU time of reading eight Python ranks, beside `py-spy dump --native` on each.
#
#   python.sh BUILD_DIRECTORY
set -euo pipefail
build=$(realpath "$1")
sources=$(realpath "$(dirname "$0")")
if ! peer=$(command -v py-spy); then
    echo "Python ranks are not measured: py-spy, from PyPI or conda-forge, is not in PATH"
    exit 0
fi
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

ours=("UCS_CACHE_DIR=$work/cache" "$build/bin/ucs-debug" stacks)
coproc job {
    exec mpirun.openmpi --allow-run-as-root --oversubscribe -n 8 /usr/bin/python3 \
        "$sources/peers/ranks.py"
}
launcher=$! input=${job[1]}
mapfile -t -n 8 ranks <&"${job[0]}"

# A command that is fast because it fails must not be timed.
env "${ours[@]}" --job "$launcher" | grep -E 'ranks\.py:[0-9]+ +7 ranks' >/dev/null
"$peer" dump --native --pid "${ranks[0]}" | grep 'ranks\.py' >/dev/null

# shellcheck disable=SC2016 # for the inner shell
"$build/bin/bench-compare" 5 1 'rm -rf cache' /dev/null -- "${ours[@]}" --job "$launcher" \
    -- sh -c 'for pid; do "$0" dump --native --pid $pid; done' "$peer" "${ranks[@]}" |
    awk '{ cpu[NR] = $2 } END { ratio = cpu[1] / cpu[2]
        printf "%-36s %8.2f ms %8.2f ms %-16s %5.2f  target 1%s\n", "8 Python ranks, cold, CPU",
            cpu[1], cpu[2], "py-spy", ratio, (ratio > 1 ? ": MISSED" : "") }'
echo >&"$input"
wait "$launcher"
