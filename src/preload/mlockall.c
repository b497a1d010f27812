/*
 * mlockall(MCL_CURRENT) would make all of every thread's alternate stack resident. So we lock
 * without filling pages in, and then fill in every mapping but those stacks.
 */
#include "base/sys.h"
#include "preload/lifecycle.h"
#include "preload/next.h"
#include "signal/altstack.h"
#include "unwind/maps.h"

#include <sys/mman.h>

static void fill_in_all_but_altstacks(int maps)
{
    ucsd_maps_reader_t reader;
    ucsd_mapping_t mapping;

    ucsd_maps_init(&reader, maps, &mapping);
    while (ucsd_maps_next(&reader, &mapping)) {
        uint64_t start = mapping.range.start;

        /* The kernel may have joined a stack with the mapping above it. */
        if (ucsd_altstack_starts_at(start)) {
            syscall(SYS_munlock, start, UCSD_ALTSTACK_SIZE);
            start += UCSD_ALTSTACK_SIZE;
        }
        if (start < mapping.range.end) {
            syscall(SYS_mlock, start, mapping.range.end - start);
        }
    }
}

static bool lock_all_but_altstacks(__typeof__(mlockall) *next, int flags)
{
    UCSD_KEEP_ERRNO();
    UCSD_AUTO(ucsd_fd_cleanup) int maps = ucsd_open("/proc/self/maps");

    if (maps < 0 || next(flags | MCL_ONFAULT) != 0) {
        return false;
    }

    /* Without MCL_CURRENT this changes only how later mappings are locked. */
    if ((flags & MCL_FUTURE) != 0 && next(MCL_FUTURE) != 0) {
        return false;
    }
    fill_in_all_but_altstacks(maps);
    return true;
}

UCSD_EXPORT int mlockall(int flags)
{
    __typeof__(mlockall) *next = ucsd_next(UCSD_NEXT_MLOCKALL);

    ucsd_altstack_save_memory();
    if (ucsd_lifecycle_needs_altstacks() && (flags & (MCL_CURRENT | MCL_ONFAULT)) == MCL_CURRENT &&
        lock_all_but_altstacks(next, flags)) {
        return 0;
    }
    return next(flags);
}
