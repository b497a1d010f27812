#!/bin/bash
# Every version of CPython that we read, and two that we do not, from conda-forge.
#
#   check-python.sh [SAMPLES]
# shellcheck source=test/platforms/lib.sh
source "$(dirname "$0")/lib.sh"

samples=${1:-1000}
tool=$installed/bin/ucs-debug
victims=$root/test/victims/python
export PYTHONDONTWRITEBYTECODE=1

# Each of these takes a version, and finds it in $prefix.
offsets() {
    gcc -o layout "$victims/layout.c" "$root/ucs-debug/capture/python/layout.c" \
        -I"$root/ucs-debug" -I"$prefix/include/python$1" -L"$prefix/lib" \
        -Wl,-rpath,"$prefix/lib" -lpython"$1"
    ./layout
}

frames() {
    "$prefix/bin/python$1" "$victims/sample.py" "$tool" "$samples" "$prefix/bin/python$1"
}

# as_worker PYTHON ARGUMENT...: as the only rank of a job, which must fail.
as_worker() {
    ! "$tool" run "$1" "$victims/stand_in/torchrun" --no-python "$@" >log 2>&1
}

endings() {
    local python=$prefix/bin/python$1

    as_worker "$python" "$victims/endings.py" raise
    expect log '^ucs-debug: .* in solve \(.*endings.py:13\): uncaught Diverged'
    as_worker "$python" "$victims/words.py" abort
    expect log 'It said: "error: the mesh süd has no cells"'
    as_worker "$python" "$victims/words.py" method
    expect log 'interrupted by SIGTERM: rank 0 was in work'
}

is_refused() {
    as_worker "$prefix/bin/python3" "$victims/words.py" abort
    expect log '^ucs-debug: rank 0 .* crashed'
    [[ $(grep -c 'No Python frames' log) == 1 ]] || complain log "It needs one note"
    refuse log 'words\.py:'
}

for version in 3.9 3.10 3.11 3.12 3.13 3.14; do
    prefix=$(conda_prefix "py$version" "python=$version") || exit
    check "Python $version: our offsets are those of its headers" offsets $version
    check "Python $version: $samples stacks equal its own" frames $version
    check "Python $version: exceptions, last words and a handler of SIGTERM" endings $version
done

prefix=$(conda_prefix py3.14t python-freethreading=3.14) || exit
check "Python 3.14 without the GIL gets native frames and one note" is_refused
prefix=$(conda_prefix py3.8 python=3.8) || exit
check "Python 3.8 gets native frames and one note" is_refused
