#!/bin/bash
# Runs the tests, and ends with a line that counts them.
#
#   run.sh PATH_OF_TESTS [GOOGLETEST_FLAG...]
#
# The MPI jobs mostly wait, so unless there is a filter the other tests run beside them.
set -uo pipefail
[[ $* != *--gtest_filter* ]] || exec "$@"

on_cluster='*/open_mpi:*/mpich:*/other_open_mpi'
logs=$(mktemp -d)
trap 'rm -r "$logs"' EXIT

"$@" --gtest_filter="-$on_cluster" >"$logs/alone" 2>&1 &
"$@" --gtest_filter="$on_cluster" >"$logs/cluster" 2>&1
status=$?
wait $! || status=1

awk '/^[0-9]+ passed, [0-9]+ failed, [0-9]+ skipped$/ { passed += $1; failed += $3; skipped += $5; ends++; next }
     { print }
     END { printf "%d passed, %d failed, %d skipped\n", passed, failed + 2 - ends, skipped }' "$logs"/*
exit $status
