#!/bin/bash
# Runs the tests side by side, each in a process of its own, and ends with a line that counts them.
#
#   run.sh PATH_OF_TESTS [GOOGLETEST_FLAG...]
#
# UCSD_TEST_JOBS says how many run at once. UCSD_TEST_TIMES names a file for the seconds of each.
set -uo pipefail

run_one() {
    local name=${*: -1}
    local log=$logs/${name//\//_} TIMEFORMAT="%R %U %S $name"

    { time "${@:1:$#-1}" --gtest_filter="$name" >"$log" 2>&1; } 2>>"${UCSD_TEST_TIMES:-/dev/null}"
    case $(tail -n 1 "$log") in
    '1 passed, 0 failed, 0 skipped') echo passed >>"$logs/.results" ;;
    '0 passed, 0 failed, 1 skipped') echo skipped >>"$logs/.results" && cat "$log" ;;
    *) echo failed >>"$logs/.results" && cat "$log" && echo "FAILED: $name" ;;
    esac
}

logs=$(mktemp -d)
trap 'rm -r "$logs"' EXIT
touch "$logs/.results"
export logs
export -f run_one

"$@" --gtest_list_tests | awk '/^[^ ]+\.( |$)/ { suite = $1 } /^  [^ ]/ { print suite $1 }' >"$logs/.names"

# Many tests spend their time waiting, so one more than there are cores keeps those busy.
xargs -a "$logs/.names" -r -n 1 -P "${UCSD_TEST_JOBS:-$(($(nproc) + 1))}" bash -c 'run_one "$@"' run_one "$@"

total=$(wc -l <"$logs/.names")
passed=$(grep -c passed "$logs/.results")
skipped=$(grep -c skipped "$logs/.results")
echo "$passed passed, $((total - passed - skipped)) failed, $skipped skipped"
((total > 0 && passed + skipped == total))
