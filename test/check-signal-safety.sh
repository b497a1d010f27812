#!/bin/bash
# Follows the preloaded library's call graph from wherever a signal handler can enter it, and prints
# the way to each function outside the library that is not safe there.
#
#   check-signal-safety.sh BUILD_DIRECTORY [MORE_SOURCES...]
#
# Calls through a pointer cannot be followed, so every function whose address is taken counts as a
# way in, as does every exported one, unless it is named below. New code is therefore checked until
# someone says why it need not be. Pointers into other libraries, from dlsym(), are not seen.
set -euo pipefail
build=$(realpath "$1")
shift
extra=("$@")
cd "$(dirname "$0")/.."

# POSIX's list, and what glibc implements without a lock or the heap.
safe='syscall|__errno_location|clock_gettime|getcontext|getauxval|getpagesize|__clone|__sigaction'
safe+='|mem(chr|cmp|cpy|move|set)|str(chr|cmp|cspn|len|ncmp|nlen|rchr|spn|str)'
safe+='|__stack_chk_fail|__mem(cpy|move|set)_chk|_GLOBAL_OFFSET_TABLE_'

# Exported or passed by address, but not for use in a handler.
not_entries='ucs_debug_(init|lookup_address|get_symbol_name|backtrace_(create|destroy)|print_backtrace(_line)?)'
not_entries+='|P?MPI_.*|dlopen|pthread_create|thrd_create|mlockall'
not_entries+='|on_load|set_up|watch_exits|warn_once|create_key|start_pthread|start_thrd'
not_entries+='|load_unwinders_libraries|search_if_libc|redirect_in'
not_entries+='|become_first_handler|on_audit_event|evaluate_outermost'
not_entries+='|dlopen_and_look|is_named|check_module|handle_message|unbind_in|watch_rank'

# The same for all functions of a file.
not_entry_files='^src/(config/|preload/mpi|ucx/log_hook)'

# Reached from a way in, but by a branch that no handler takes.
not_followed='look_up_next'        # only before the library has started
not_followed+='|flush_output'      # only in exit(), which flushes anyway
not_followed+='|meet_libucs_at'    # only when libucs's constructor sets its handlers
not_followed+='|ucsd_lookup_forget|ucsd_libucs_detach' # only for ucs_debug_cleanup(0)

objects=$(mktemp -d)
trap 'rm -r "$objects"' EXIT

# shellcheck disable=SC2016 # make expands these
mapfile -t sources < <(env -u MAKEFLAGS make -s -C "$build" -o Makefile --eval 'sources: ; @echo \
    $(libucs_debug_la_SOURCES) $(libcommon_la_SOURCES) $(libunwinder_la_SOURCES) $(libbase_la_SOURCES)' \
    sources | tr ' ' '\n' | grep '\.[cS]$')

# Without optimization or LTO, so that every call in the source is a relocation.
list() {
    cc -c -O0 -fPIC -fno-lto -fno-builtin -ffunction-sections -fdata-sections "${@:2}" \
        -include "$build/config.h" -D_GNU_SOURCE -DUCSD_NO_UCX_HEADERS -DUCSD_LIBDIR_TO_BINDIR='""' \
        -Isrc -Isrc/api "$1" -o "$objects/object.o"
    echo "SOURCE $1"
    objdump --syms --disassemble --reloc --no-show-raw-insn "$objects/object.o"
    objdump --reloc "$objects/object.o"
}

{
    for source in "${sources[@]}"; do
        list "$source" -fvisibility=hidden
    done
    for source in "${extra[@]}"; do
        list "$source"
    done
} >"$objects/listing"

awk -v safe="^($safe)\$" -v not_entries="^($not_entries)\$" -v not_followed="^($not_followed)\$" \
    -v not_entry_files="$not_entry_files" -f test/call-graph.awk "$objects/listing"
