#!/bin/bash
# Makes the seeds for one target in a directory, and fuzzes it there. What fails is left there too.
#
#   run.sh FUZZER TARGET DIRECTORY [LIBFUZZER_FLAG...]
set -euo pipefail
fuzzer=$(realpath "$1")
target=$2
tests=$(realpath "$(dirname "$0")/..")
mkdir -p "$3/corpus"
cd "$3"
shift 3
length=4096

# dump_core CORE PROGRAM [ARGUMENT]; a small stack makes a small core.
dump_core() {
    gdb -nx -batch -ex 'set exec-wrapper env -i prlimit --stack=24576' -ex run -ex "gcore $1" \
        --args "./$2" "${@:3}" >/dev/null 2>&1
    test -s "$1"
}

case $target in
options | conf | words | collector)
    cp "$tests/fuzz/seeds/$target"/* corpus
    ;;
logs)
    cp "$tests/fuzz/seeds/$target"/* "$tests"/samples/logs/* corpus
    gcc -g "$tests/victims/faults/null_write.c" -o tide
    ;;
records)
    cp "$tests"/samples/*.json corpus
    sed 's/"details"/"unread"/' "$tests/samples/job-1.json" >corpus/to-be-judged
    length=16384
    ;;
cores)
    gcc -O1 "$tests/victims/faults/assert_failure.c" -o dynamic
    gcc -O1 -static -nostdlib -e main "$tests/victims/faults/null_write.c" -o static
    dump_core corpus/dynamic dynamic
    dump_core corpus/static static
    length=400000
    ;;
values)
    # Linked statically, they bring no library's debug information to be read for every input.
    gcc -g -O2 -static "$tests/victims/values/kinds.c" -o program0
    g++ -g -O1 -static "$tests/victims/values/kinds.cc" -o program1
    gfortran -g -static "$tests/victims/values/kinds.f90" -o program2
    faults=(index at index)
    for i in 0 1 2; do
        dump_core core$i program$i "${faults[i]}"
        printf %s $i >corpus/whole$i
        printf %s "$i and some damage" >corpus/damaged$i
    done
    length=129
    ;;
cache)
    printf '....\x20\0\0\0\x10\0\0\0\0\0\0\0\x01\0\x07\0\0\0main\0ab.c\0' >corpus/entry
    ;;
instructions)
    for tables in fasynchronous-unwind-tables fno-asynchronous-unwind-tables; do
        gcc -O2 -s -shared -fPIC "-$tables" -Wl,-z,noseparate-code -I"$tests/../src" \
            -I"$tests/../src/api" "$tests/../src/base/ranks.c" -o "corpus/$tables"
    done
    objcopy -O binary -j .text corpus/fno-asynchronous-unwind-tables corpus/code
    length=8192
    ;;
*)
    echo "no such target: $target" >&2
    exit 2
    ;;
esac

UCSD_FUZZ_TARGET=$target HOME=/nonexistent exec "$fuzzer" -max_len=$length -close_fd_mask=3 \
    -timeout=20 -print_final_stats=1 "$@" corpus
