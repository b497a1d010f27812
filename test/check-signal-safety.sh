#!/bin/bash
# Lists each call from code that may run in a signal handler to a function that is not safe there.
#
#   check-signal-safety.sh BUILD_DIRECTORY [MORE_SOURCES...]
set -euo pipefail
build=$(realpath "$1")
shift
extra=("$@")
cd "$(dirname "$0")/.."

sources=(src/base/*.c src/signal/*.c src/arch/*/signal/*.S src/unwind/*.c src/arch/*/unwind/*.[cS]
    src/debug/{errors,freeze,history,incident,raw_frames,state}.c src/protocol/request.c "${extra[@]}")

# These never run in a handler, which only uses the tables that they fill in.
loaders='/(constructor|libraries|zydis)\.c$'
tables='ucsd_libraries|ucsd_zydis'

# POSIX's list, and what glibc implements without a lock or the heap.
safe='syscall|__errno_location|clock_gettime|getcontext|getauxval|__clone|__sigaction'
safe+='|mem(chr|cmp|cpy|move|set)|str(chr|cmp|cspn|len|ncmp|nlen|rchr|spn)'
safe+='|__stack_chk_fail|__mem(cpy|move|set)_chk|_GLOBAL_OFFSET_TABLE_'

objects=$(mktemp -d)
trap 'rm -r "$objects"' EXIT

# Without optimization or LTO, so that every call in the source is an undefined symbol.
for source in "${sources[@]}"; do
    [[ $source =~ $loaders ]] && continue
    cc -c -O0 -fno-lto -fno-builtin -include "$build/config.h" -D_GNU_SOURCE -Isrc -Isrc/api \
        "$source" -o "$objects/${source//\//_}.o"
done

ld -r "$objects"/*.o -o "$objects/all"
nm --undefined-only --format=just-symbols "$objects/all" >"$objects/outside"
if grep -vxE "$safe|$tables" "$objects/outside" >"$objects/unsafe"; then
    (cd "$objects" && nm --print-file-name --undefined-only ./*.o | grep -wFf unsafe)
    exit 1
fi
